#include "api/options/tables.h"
#include "rankcast/bench.h"
#include "rankcast/calibrate.h"

namespace rankcast {

Options options_of(BenchOptions& options, const std::string& collective) {
  using enum Option::Form;
  const Options own{
      Option{"-b,--minbytes", "SIZE", &options.min_bytes,
             "The first size of the whole buffer: 8, 64K, 1G (32M)."}
          .as(size)
          .named("min_bytes"),
      Option{"-e,--maxbytes", "SIZE", &options.max_bytes,
             "The last size. The default is the first."}
          .as(size)
          .named("max_bytes"),
      Option{"-f,--stepfactor", "X", &options.step_factor,
             "Each size is this many times the one before (2)."}
          .from(1, std::numeric_limits<std::int32_t>::max())
          .named("step_factor"),
      Option{"--ranks", "N", &options.ranks,
             "The default is a plan's own count, or else every GPU."}
          .from(1),
      {"--root", "RANK", &options.root, "Of a broadcast, reduce, gather or scatter (0)."},
      Option{"--algorithm", "NAME", &options.algorithms,
             "A built-in algorithm to time: ring, tree, direct, ..., or auto for the default."}
          .named("algorithms"),
  };
  return own + simulation_options(options, collective);
}

Options options_of(CalibrateOptions& options) {
  using enum Option::Form;
  constexpr double most_ranks = 1 << 21;
  return {
      {"--cluster", "C", &options.cluster,
       "The preset or file that is nearest to the measured cluster (dgx-h100)."},
      Option{"-o,--output", "F.yaml", &options.output, "The fitted cluster, to give to --cluster."}
          .as(output_file),
      {"--collective", "NAME", &options.collective, "For output that does not name it."},
      Option{"--ranks", "N", &options.ranks, "For output whose list of ranks was cut."}.from(
          2, most_ranks),
      Option{"--nodes", "N", &options.nodes, "Likewise. The default is as few as hold the ranks."}
          .from(1, most_ranks),
      {"--algorithm", "NAME", &options.algorithm,
       "What the runs were forced to use: nccl:ring, nccl:tree/ll128, ..."},
      {"--plan", "FILE", &options.plan, "The custom plan that the runs used."},
      {"--keep-node", "", &options.keep_node, "Fit only the network's figures."},
      {"--keep", "FIGURE", &options.keep,
       "Leave this figure as it is: links.node, costs.launch, ..."},
      Option{"--score", "", &options.fit, "Show the cluster's error, and fit nothing."}
          .as(negation)
          .named("fit"),
  };
}

}  // namespace rankcast
