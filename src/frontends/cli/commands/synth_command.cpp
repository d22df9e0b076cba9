#include "base/collective.h"
#include "base/error.h"
#include "base/text.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/plans.h"
#include "rankcast/synthesis.h"

namespace rankcast::cli {
namespace {

/// Refuses, before the search, a path that the plan could not be written to.
void check_plan_output(const std::string& path) {
  const std::string name = lower_case(path);
  if (!name.ends_with(".xml") && !name.ends_with(".json") && !name.ends_with(".et")) {
    refuse("-o", quote(path) + " names no plan format", "end it in .xml, .json (MSCCL++) or .et");
  }
  const OutputFile never_committed(path);
}

/// MSCCL++ has a switch's multicast, but not the sums that the built-in algorithms make in one.
bool can_hold_switch_steps(const std::string& path, const std::string& collective) {
  const std::optional<Collective> kind = parse_collective(collective);
  return lower_case(path).ends_with(".json") &&
         (kind == Collective::all_gather || kind == Collective::broadcast);
}

int synthesize_plan(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine line;
  auto options = read_flags<SynthesisOptions>(arguments);
  options.progress = line.callback();
  const std::string path = arguments.text("-o");
  if (arguments.has("-o")) {
    check_plan_output(path);
    options.messages_only = !can_hold_switch_steps(path, arguments.text("COLLECTIVE"));
  }
  SynthesisResult result = synthesize(arguments.text("COLLECTIVE"), options);
  if (arguments.has("-o")) {
    line.update(1, "writing the plan");
    PlanWriteOptions writing{.target = options.target};
    if (lower_case(path).ends_with(".et")) {
      writing.bytes = result.bytes;
      writing.cluster = options.cluster.value_or(ClusterHandle());
    }
    const WrittenPlan written = write_plan(result.plan, path, writing);
    result.warnings.insert(result.warnings.end(), written.warnings.begin(), written.warnings.end());
  }
  line.erase();
  output.deliver(result);
  return 0;
}

}  // namespace

Command synth_command() {
  return {
      .name = "synth",
      .summary = "Synthesize a proved plan for a collective on a cluster",
      .details =
          "The plan's simulated time is shown beside a lower bound and the best built-in "
          "algorithm.",
      .parameters = std::vector{positional(
                        "COLLECTIVE",
                        "all_gather, reduce_scatter, all_reduce, alltoall, broadcast or reduce.")} +
                    flags_of<SynthesisOptions>() +
                    std::vector{option("-o,--output", "FILE",
                                       "Write the plan: .xml (MSCCL), .json (MSCCL++) or .et."),
                                json_option()},
      .examples = {{"rankcast plan synth all_gather --cluster mesh:4x4 --size 64M -o mesh.xml",
                    "Write the fastest plan that can be found."},
                   {"rankcast plan synth all_reduce --cluster dgx-a100:nodes=2 --method forest "
                    "--size 1G",
                    "Find the throughput optimum, and trees that reach it."}},
      .action = synthesize_plan,
  };
}

}  // namespace rankcast::cli
