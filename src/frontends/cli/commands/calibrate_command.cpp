#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/calibrate.h"

namespace rankcast::cli {
namespace {

int calibrate_cluster(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine line;
  auto options = read_flags<CalibrateOptions>(arguments);
  options.progress = line.callback();
  const CalibrateResult result = calibrate(arguments.all("NCCL_TESTS_OUTPUT"), options);
  line.erase();
  output.deliver(result);
  return 0;
}

}  // namespace

Command calibrate_command() {
  return {
      .name = "calibrate",
      .summary = "Fit a cluster's latencies and efficiencies to nccl-tests output",
      .details =
          "Measure a wide range of sizes (-b 8 -e 8G -f 2), on one node and on several, for each "
          "collective that matters to you. What no measurement depends on keeps its value.",
      .parameters =
          std::vector{positional("NCCL_TESTS_OUTPUT",
                                 "As it was printed, or a CSV table with the columns collective, "
                                 "ranks, nodes, bytes and time_us.")
                          .repeated()} +
          flags_of<CalibrateOptions>() + std::vector{json_option()},
      .examples =
          {{"rankcast calibrate one-node.txt four-nodes.txt --cluster dgx-h100 -o ours.yaml",
            "Fit a model of your cluster."},
           {"rankcast calibrate sixteen-nodes.txt --cluster ours.yaml --score",
            "Check it on a run that it was not fitted to."}},
      .action = calibrate_cluster,
  };
}

}  // namespace rankcast::cli
