#include "frontends/cli/commands.h"

namespace rankcast::cli {

Command root_command() {
  Command root{
      .name = "rankcast",
      .summary = "Rankcast forecasts how a distributed machine-learning job runs on a cluster",
      .parameters = {flag("--version", "Print the version.")},
      .examples = {{"rankcast search --model llama3-70b --gpus 256 --global-batch 512 --tokens 2T",
                    "Find the fastest layouts of a model, and the days to train it."},
                   {"rankcast run traces/step --cluster dgx-h100",
                    "Forecast the step in traces/step.0.et, traces/step.1.et and so on."},
                   {"rankcast bench all_reduce --cluster dgx-a100:nodes=4 -b 1M -e 1G",
                    "Time one collective over a range of sizes."}},
  };
  std::vector<Command>& commands = root.subcommands;
  commands.push_back(search_command());
  commands.push_back(run_command());
  commands.push_back(diff_command());
  commands.push_back(timeline_command());
  commands.push_back(bench_command());
  commands.push_back(gen_command());
  commands.push_back(capture_command());
  commands.push_back(check_command());
  commands.push_back(convert_command());
  commands.push_back(astra_command());
  commands.push_back(plan_command());
  commands.push_back(calibrate_command());
  commands.push_back(exec_command());
  commands.push_back(config_command());
  commands.push_back(cluster_command());
  commands.push_back(completion_command());
  return root;
}

std::vector<std::string> words_implied_by(std::string_view program) {
  if (program == "AstraSim_Analytical_Congestion_Unaware" ||
      (program.starts_with("ns3") && program.find("-AstraSimNetwork") != std::string_view::npos)) {
    return {"astra"};
  }
  if (program == "AstraSim_Analytical_Congestion_Aware") {
    return {"astra", "--congestion-aware"};
  }
  return {};
}

}  // namespace rankcast::cli
