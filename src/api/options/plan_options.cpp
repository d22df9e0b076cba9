#include "api/options/tables.h"
#include "rankcast/plans.h"
#include "rankcast/synthesis.h"

namespace rankcast {
namespace {

Option plan_size_option(Option::Field bytes) {
  return Option{"--size", "SIZE", std::move(bytes), "The whole buffer, where sizes matter (1M)."}
      .as(Option::Form::size);
}

Option root_option(Option::Field root) {
  return {"--root", "RANK", std::move(root),
          "Of a broadcast, reduce, gather or scatter: 0, or what a file's steps show."};
}

}  // namespace

Options options_of(PlanOptions& options) {
  return {{"--collective", "NAME", &options.collective,
           "What the plan should compute. The default is what the file says, or does."},
          root_option(&options.root)};
}

Options options_of(BuiltinPlanOptions& options) {
  return {
      {"algorithm", "NAME", &options.algorithm, "A built-in algorithm, or auto."},
      root_option(&options.root),
      plan_size_option(&options.bytes),
      Option{"--ranks", "N", &options.ranks,
             "Of a built-in algorithm. The default is every GPU of the cluster."}
          .from(1),
      cluster_option(&options.cluster),
  };
}

Options options_of(PlanCheckOptions& options) {
  return options_of(static_cast<PlanOptions&>(options)) +
         Options{{"--strict", "", &options.strict,
                  "Fail on a hang or race that needs a large size, too."},
                 {"--target", "msccl|rccl|azure", &options.target,
                  "Also check that loader's attributes and limits."}};
}

Options options_of(PlanWriteOptions& options) {
  return {{"--target", "msccl|rccl|azure", &options.target,
           "Write XML for that loader, and refuse what it cannot load."},
          plan_size_option(&options.bytes),
          cluster_option(&options.cluster)};
}

Options options_of(SynthesisOptions& options) {
  using enum Option::Form;
  return {
      cluster_option(&options.cluster),
      {"--method", "NAME", &options.method,
       "greedy, forest or sketch. The default is the fastest of those that apply and the built-in "
       "algorithms."},
      Option{"--size", "SIZE", &options.bytes, "Of the whole buffer: 64K, 1G (32M)."}.as(size),
      Option{"--chunks", "K", &options.chunks,
             "For each rank, pair of ranks or broadcast; for forest, trees for each rank."}
          .from(1, 1 << 16),
      {"--seed", "S", &options.seed, "Of the random choices (0)."},
      Option{"--ranks", "N", &options.ranks, "The default is every GPU."}.from(1),
      {"--root", "RANK", &options.root, "Of a broadcast or reduce (0)."},
      Option{"--taccl-topology", "FILE", &options.taccl_topology,
             "TACCL's topology file, in place of --cluster."}
          .as(input_file),
      Option{"--sketch", "FILE", &options.sketch, "TACCL's sketch file."}.as(input_file),
      Option{"--time-limit", "SECONDS", &options.time_limit_s, "For the solver of sketch (20)."}
          .from(0, std::numeric_limits<std::int32_t>::max())
          .named("time_limit_s"),
      Option{"--default-routes", "", &options.pin_routes,
             "Never pin a connection to another path than the router's."}
          .as(negation)
          .named("pin_routes"),
      {"messages_only", "", &options.messages_only,
       "Leave out the built-in algorithms that MSCCL XML cannot express."},
      {"--target", "msccl|rccl|azure", &options.target,
       "Keep to that loader's limits, and write XML for it."},
  };
}

}  // namespace rankcast
