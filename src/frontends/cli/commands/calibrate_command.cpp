#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "rankcast/calibrate.h"

namespace rankcast::cli {
namespace {

int calibrate_cluster(const Arguments& arguments) {
  constexpr std::int64_t most_ranks = 1 << 21;
  ResultOutput output(arguments);
  ProgressLine line;
  const CalibrateResult result = calibrate(
      arguments.all("NCCL_TESTS_OUTPUT"),
      {.cluster = arguments.text("--cluster"),
       .output = arguments.text("-o"),
       .collective = arguments.text("--collective"),
       .ranks = arguments.integer("--ranks", 2, most_ranks),
       .nodes = arguments.integer("--nodes", 1, most_ranks),
       .algorithm = arguments.text("--algorithm"),
       .fit = !arguments.has("--score"),
       .keep_node = arguments.has("--keep-node"),
       .progress = [&](const Progress& progress) { line.update(progress.done, progress.note); }});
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
      .parameters = {positional("NCCL_TESTS_OUTPUT",
                                "As it was printed, or a CSV table with the columns collective, "
                                "ranks, nodes, bytes and time_us.")
                         .repeated(),
                     option("--cluster", "C",
                            "The preset or file that is nearest to the machine (dgx-h100)."),
                     option("-o,--output", "F.yaml", "The fitted cluster, to give to --cluster."),
                     option("--collective", "NAME", "For output that does not name it."),
                     option("--ranks", "N", "For output whose list of ranks was cut."),
                     option("--nodes", "N", "Likewise. The default is as few as hold the ranks."),
                     option("--algorithm", "NAME",
                            "What the runs were forced to use: nccl:ring, nccl:tree/ll128, ..."),
                     flag("--keep-node", "Fit only the network's figures."),
                     flag("--score", "Show the cluster's error, and fit nothing."), json_option()},
      .examples =
          {{"rankcast calibrate one-node.txt four-nodes.txt --cluster dgx-h100 -o ours.yaml",
            "Fit a model of your cluster."},
           {"rankcast calibrate sixteen-nodes.txt --cluster ours.yaml --score",
            "Check it on a run that it was not fitted to."}},
      .action = calibrate_cluster,
  };
}

}  // namespace rankcast::cli
