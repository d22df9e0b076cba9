#include <limits>

#include "base/collective.h"
#include "base/error.h"
#include "base/text.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/input_flags.h"
#include "rankcast/plans.h"
#include "rankcast/synthesis.h"

namespace rankcast::cli {
namespace {

SynthesisOptions synthesis_options(const Arguments& arguments) {
  constexpr std::int64_t any = std::numeric_limits<std::int32_t>::max();
  SynthesisOptions options;
  if (arguments.has("--cluster")) {
    options.cluster = arguments.text("--cluster");
  }
  options.ranks = arguments.integer("--ranks", 1, any);
  options.method = arguments.text("--method");
  if (const auto size = arguments.size("--size")) {
    options.bytes = size->count();
  }
  options.chunks = arguments.integer("--chunks", 1, 1 << 16);
  options.root = arguments.integer("--root", 0, any).value_or(0);
  options.seed =
      arguments.integer("--seed", 0, std::numeric_limits<std::int64_t>::max()).value_or(0);
  options.taccl_topology = arguments.text("--taccl-topology");
  options.sketch = arguments.text("--sketch");
  options.time_limit_s = arguments.number("--time-limit", 0, any).value_or(options.time_limit_s);
  options.pin_routes = !arguments.has("--default-routes");
  return options;
}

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
  SynthesisOptions options = synthesis_options(arguments);
  options.progress = [&line](const Progress& progress) {
    line.update(progress.done, progress.note);
  };
  const std::string path = arguments.text("-o");
  if (arguments.has("-o")) {
    check_plan_output(path);
    options.messages_only = !can_hold_switch_steps(path, arguments.text("COLLECTIVE"));
  } else if (arguments.has("--target")) {
    refuse("--target", "no plan is being written", "add -o FILE.xml");
  }
  SynthesisResult result = synthesize(arguments.text("COLLECTIVE"), options);
  if (arguments.has("-o")) {
    line.update(1, "writing the plan");
    PlanWriteOptions writing{.target = arguments.text("--target")};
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
      .parameters =
          {positional("COLLECTIVE",
                      "all_gather, reduce_scatter, all_reduce, alltoall, broadcast or reduce."),
           cluster_option(),
           option("--method", "NAME",
                  "greedy, forest or sketch. The default is the fastest of those that apply and "
                  "the built-in algorithms."),
           option("--size", "SIZE", "Of the whole buffer: 64K, 1G (32M)."),
           option("--chunks", "K",
                  "For each rank, pair of ranks or broadcast; for forest, trees for each rank."),
           option("--seed", "S", "Of the random choices (0)."),
           option("--ranks", "N", "The default is every GPU."),
           option("--root", "RANK", "Of a broadcast or reduce (0)."),
           option("--taccl-topology", "FILE", "TACCL's topology file, in place of --cluster."),
           option("--sketch", "FILE", "TACCL's sketch file."),
           option("--time-limit", "SECONDS", "For the solver of sketch (20)."),
           flag("--default-routes", "Never pin a connection to another path than the router's."),
           option("-o,--output", "FILE", "Write the plan: .xml (MSCCL), .json (MSCCL++) or .et."),
           option("--target", "msccl|rccl",
                  "Write XML for that loader, and refuse what it cannot load."),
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
