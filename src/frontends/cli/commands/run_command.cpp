#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/run.h"

namespace rankcast::cli {
namespace {

int forecast_workload(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine progress;
  auto options = read_flags<RunOptions>(arguments);
  show_progress(options, progress);
  const RunResult result =
      run({arguments.text("WORKLOAD"), read_flags<WorkloadOptions>(arguments)}, options);
  progress.erase();
  output.deliver(result);
  return 0;
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Forecast a workload on a cluster",
      .parameters = workload_flags() + flags_of<RunOptions>() + std::vector{json_option()},
      .examples = {{"rankcast run traces/step",
                    "Forecast traces/step.0.et, traces/step.1.et, ... on enough DGX H100 nodes."},
                   {"rankcast run step.json --cluster dgx-a100:nics=4 --json result.json",
                    "Try fewer network cards, and keep the result."},
                   {"rankcast run step.json --report step.html --timeline step.pftrace",
                    "See where the time goes."},
                   {"rankcast run w --cluster network.yml --system system.json",
                    "Use the files of an ASTRA-sim study."},
                   {"rankcast run profile/ --replay --comm-scale 0.5",
                    "Replay a profile as if its communication took half the time."}},
      .action = forecast_workload,
  };
}

}  // namespace rankcast::cli
