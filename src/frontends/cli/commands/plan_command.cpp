#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/plans.h"
#include "rankcast/reports.h"

namespace rankcast::cli {
namespace {

std::vector<Parameter> plan_input_flags(const char* name) {
  return std::vector{positional(
             name,
             "An MSCCL XML file, an MSCCL++ JSON file or the prefix of a Chakra plan. With "
             "--collective, also the name of a built-in algorithm: ring, tree, direct, ...")} +
         flags_of<PlanOptions>() + flags_of<BuiltinPlanOptions>();
}

/// Nothing if `input` stands for a file. No algorithm's name holds a dot or a slash.
std::optional<PlanHandle> named_algorithm(const Arguments& arguments, const std::string& input) {
  if (!arguments.has("--collective") || plan_exists(input) ||
      input.find_first_of("./") != std::string::npos) {
    return std::nullopt;
  }
  auto options = read_flags<BuiltinPlanOptions>(arguments);
  options.algorithm = input;
  return builtin_plan(arguments.text("--collective"), options);
}

PlanHandle plan_from(const Arguments& arguments, const std::string& input) {
  const std::optional<PlanHandle> builtin = named_algorithm(arguments, input);
  return builtin ? *builtin : load_plan(input, read_flags<PlanOptions>(arguments));
}

int check_plan_action(const Arguments& arguments) {
  ResultOutput output(arguments);
  const std::string input = arguments.text("FILE");
  const auto options = read_flags<PlanCheckOptions>(arguments);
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
  const std::int64_t bytes = read_flags<BuiltinPlanOptions>(arguments).bytes;
  const PlanDescription description =
      builtin ? describe_plan(*builtin, bytes)
              : describe_plan(input, bytes, read_flags<PlanOptions>(arguments));
  if (arguments.has("--report")) {
    report.deliver(plan_from(arguments, input));
  }
  output.deliver(description);
  return 0;
}

int convert_plan_action(const Arguments& arguments) {
  ResultOutput output(arguments);
  const auto options = read_flags<PlanWriteOptions>(arguments);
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
          plan_input_flags("FILE") + flags_of<PlanCheckOptions>() + std::vector{json_option()},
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
          std::vector{positional(
              "OUT", "Ends in .xml, .json or .et (which writes OUT.0.et, OUT.1.et, ...).")} +
          flags_of<PlanWriteOptions>() + std::vector{json_option()},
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
