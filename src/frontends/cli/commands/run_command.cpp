#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/jobs.h"
#include "rankcast/run.h"

namespace rankcast::cli {
namespace {

int forecast_workload(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine progress;
  auto options = read_flags<RunOptions>(arguments);
  show_progress(options, progress);
  const std::string path = arguments.text("WORKLOAD");
  const auto reading = read_flags<WorkloadOptions>(arguments);
  const RunResult result = is_jobs_file(path) ? run_jobs(load_jobs(path, reading), options)
                                              : run({path, reading}, options);
  progress.erase();
  output.deliver(result);
  return 0;
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Forecast a workload, or several jobs, on a cluster",
      .parameters = workload_flags() + flags_of<RunOptions>() + std::vector{json_option()},
      .examples = {{"rankcast run traces/step",
                    "Forecast traces/step.0.et, traces/step.1.et, ... on enough DGX H100 nodes."},
                   {"rankcast run step.json --cluster dgx-a100:nics=4 --json result.json",
                    "Try fewer network cards, and keep the result."},
                   {"rankcast run step.json --report step.html --timeline step.pftrace",
                    "See where the time goes."},
                   {"rankcast run jobs.yaml --cluster dgx-h100:oversubscription=2",
                    "Run the jobs that a file lists together, and see what they cost each other."},
                   {"rankcast run w --cluster network.yml --system system.json",
                    "Use the files of an ASTRA-sim study."},
                   {"rankcast run profile/ --replay --comm-scale 0.5",
                    "Replay a profile as if its communication took half the time."}},
      .action = forecast_workload,
  };
}

}  // namespace rankcast::cli
