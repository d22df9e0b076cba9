#include <limits>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/input_flags.h"
#include "frontends/cli/output_flags.h"
#include "rankcast/plans.h"
#include "rankcast/reports.h"

namespace rankcast::cli {
namespace {

constexpr std::int64_t largest_plan_rank = std::numeric_limits<std::int32_t>::max();

std::vector<Parameter> plan_input_flags(const char* name) {
  return {
      positional(name,
                 "An MSCCL XML file, an MSCCL++ JSON file or the prefix of a Chakra plan. With "
                 "--collective, also the name of a built-in algorithm: ring, tree, direct, ..."),
      option("--collective", "NAME",
             "What the plan should compute. The default is what the file says, or does."),
      option("--root", "RANK", "Of a broadcast, reduce, gather or scatter. A file's is inferred."),
      option("--size", "SIZE", "The whole buffer, where sizes matter (1M)."),
      option("--ranks", "N", "Of a built-in algorithm. The default is every GPU of the cluster."),
      cluster_option(),
  };
}

PlanOptions plan_options(const Arguments& arguments) {
  return {arguments.text("--collective"), arguments.integer("--root", 0, largest_plan_rank)};
}

std::int64_t plan_bytes(const Arguments& arguments) {
  return arguments.size("--size").value_or(Bytes(default_plan_bytes)).count();
}

/// Nothing if `input` stands for a file. No algorithm's name holds a dot or a slash.
std::optional<PlanHandle> named_algorithm(const Arguments& arguments, const std::string& input) {
  if (!arguments.has("--collective") || plan_exists(input) ||
      input.find_first_of("./") != std::string::npos) {
    return std::nullopt;
  }
  return builtin_plan(
      arguments.text("--collective"),
      {input, arguments.text("--cluster"), arguments.integer("--ranks", 1, largest_plan_rank),
       plan_bytes(arguments), plan_options(arguments).root.value_or(0)});
}

PlanHandle plan_from(const Arguments& arguments, const std::string& input) {
  const std::optional<PlanHandle> builtin = named_algorithm(arguments, input);
  return builtin ? *builtin : load_plan(input, plan_options(arguments));
}

int check_plan_action(const Arguments& arguments) {
  ResultOutput output(arguments);
  const std::string input = arguments.text("FILE");
  const PlanCheckOptions options{plan_options(arguments), arguments.has("--strict"),
                                 arguments.text("--target")};
  const std::optional<PlanHandle> builtin = named_algorithm(arguments, input);
  const PlanCheck check = builtin ? check_plan(*builtin, options) : check_plan(input, options);
  output.deliver(check);
  return check.correct ? 0 : static_cast<int>(ErrorKind::wrong_input);
}

int show_plan_action(const Arguments& arguments) {
  ResultOutput output(arguments);
  ReportOutput report(arguments);
  const std::string input = arguments.text("FILE");
  const std::optional<PlanHandle> builtin = named_algorithm(arguments, input);
  const PlanDescription description =
      builtin ? describe_plan(*builtin, plan_bytes(arguments))
              : describe_plan(input, plan_bytes(arguments), plan_options(arguments));
  if (arguments.has("--report")) {
    report.deliver(plan_from(arguments, input));
  }
  output.deliver(description);
  return 0;
}

int convert_plan_action(const Arguments& arguments) {
  ResultOutput output(arguments);
  PlanWriteOptions options{.target = arguments.text("--target"),
                           .cluster = arguments.text("--cluster")};
  if (arguments.has("--size")) {
    options.bytes = plan_bytes(arguments);
  }
  output.deliver(
      write_plan(plan_from(arguments, arguments.text("IN")), arguments.text("OUT"), options));
  return 0;
}

Command check_plan_command() {
  return {
      .name = "check",
      .summary = "Prove that a plan is right in every schedule, or show where it is wrong",
      .details =
          "It finds deadlocks, data races, unmatched and out-of-range steps, and wrong results. "
          "The exit status is 1 if there is a fault.",
      .parameters =
          plan_input_flags("FILE") +
          std::vector{
              flag("--strict", "Fail on a hang or race that needs a large size, too."),
              option("--target", "msccl|rccl", "Also check that loader's attributes and limits."),
              json_option()},
      .examples = {{"rankcast plan check mine.xml --target rccl",
                    "Prove a plan, and that RCCL can load it."}},
      .action = check_plan_action,
  };
}

Command show_plan_command() {
  return {
      .name = "show",
      .summary = "Describe a plan: steps of each rank, bytes on each connection, depth",
      .parameters = plan_input_flags("FILE") + std::vector{report_option(), json_option()},
      .examples = {{"rankcast plan show mine.xml --size 64M", "See what it sends at 64 MiB."}},
      .action = show_plan_action,
  };
}

Command convert_plan_command() {
  return {
      .name = "convert",
      .summary = "Write a plan or a built-in algorithm as MSCCL XML, MSCCL++ JSON or Chakra ET",
      .parameters =
          plan_input_flags("IN") +
          std::vector{
              positional("OUT",
                         "Ends in .xml, .json or .et (which writes OUT.0.et, OUT.1.et, ...)."),
              option("--target", "msccl|rccl",
                     "Write XML for that loader, and refuse what it cannot load."),
              json_option()},
      .examples = {{"rankcast plan convert mine.xml mine.et --size 16M",
                    "Make a plan that ASTRA-sim runs."},
                   {"rankcast plan convert ring ring.xml --collective all_reduce --ranks 8",
                    "Export a built-in algorithm."}},
      .action = convert_plan_action,
  };
}

}  // namespace

Command plan_command() {
  return {
      .name = "plan",
      .summary = "Prove, describe, convert and synthesize custom collective algorithms",
      .examples = {{"rankcast plan check mine.xml", "Prove a plan."}},
      .subcommands = {check_plan_command(), show_plan_command(), convert_plan_command(),
                      synth_command()},
  };
}

}  // namespace rankcast::cli
