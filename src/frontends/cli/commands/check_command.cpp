#include <algorithm>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/workloads.h"

namespace rankcast::cli {
namespace {

int check_workload(const Arguments& arguments) {
  ResultOutput output(arguments);
  RunOptions options;
  read_flags(arguments, input_options_of(options));
  const CheckResult result =
      check(arguments.text("WORKLOAD"), read_flags<WorkloadOptions>(arguments), options);
  int status = 0;
  for (const Problem& problem : result.problems) {
    print_to_stderr("error: " + problem.message + "\n");
    status = std::max(status, static_cast<int>(problem.kind));
  }
  output.deliver(result);
  return status;
}

}  // namespace

Command check_command() {
  RunOptions defaults;
  return {
      .name = "check",
      .summary = "Describe a workload and list its problems, without simulating it",
      .details =
          "Prints the format, ranks, groups and bytes of each kind of collective. Finds damaged "
          "files, ranks that disagree, deadlocks, and flags that do not fit the workload.",
      .parameters =
          workload_flags() + flags_of(input_options_of(defaults)) + std::vector{json_option()},
      .examples = {{"rankcast check traces/step", "Check traces/step.0.et, traces/step.1.et, ..."},
                   {"rankcast check w --cluster network.yml --system system.json",
                    "Check the configuration files of an ASTRA-sim study too."}},
      .action = check_workload,
  };
}

}  // namespace rankcast::cli
