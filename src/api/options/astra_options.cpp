#include <algorithm>

#include "api/options/tables.h"
#include "rankcast/astra.h"

namespace rankcast {

Options options_of(AstraOptions& options) {
  using enum Option::Form;
  const Options own{
      {"--congestion-aware", "", &options.congestion_aware,
       "Queue whole messages on links, as that back end does."},
      Option{"--system,--system-configuration", "FILE", &options.system, "system.json."}.as(
          input_file),
      {"--cluster,--network-configuration", "FILE", &options.cluster,
       "network.yml, or the configuration of ns-3."},
      Option{"--logical-topology-configuration", "FILE", &options.logical_topology,
             "The logical dimensions. It chooses the ns-3 back end."}
          .as(input_file),
      Option{"--marking-seed,--RngRun", "N", &options.marking_seed,
             "Seeds the ECN marks and losses of the ns-3 back end (1)."}
          .from(0, 0xffff'ffff),
      Option{"--remote-memory-configuration", "FILE", &options.remote_memory,
             "Needed only by memory nodes."}
          .as(input_file),
      Option{"--num-queues-per-dim", "N", &options.queues_per_dimension,
             "The queues of chunks in each dimension (1)."}
          .from(1, 1 << 16),
      {"--injection-scale", "X", &options.injection_scale, "Multiply endpoint-delay."},
      {"--rendezvous-protocol", "", &options.rendezvous_protocol,
       "A payload waits for a message from its receiver."},
      {"--logging-folder", "DIR", &options.logging_folder,
       "Where log.log goes (log); \"\" for nowhere."},
      {"--compute-scale", "X", &options.compute_scale, "Accepted and not used, as in ASTRA-sim."},
      {"--comm-scale", "X", &options.comm_scale, "Accepted and not used, as in ASTRA-sim."},
  };
  Options shared = simulation_options(options);
  std::erase_if(shared, [](const Option& option) {
    return option.flag == "--cluster" || option.flag == "--system";
  });
  std::ranges::find(shared, "--network-model", &Option::flag)->help =
      "Refused: see --congestion-aware and --logical-topology-configuration.";
  return own + shared + output_options(options);
}

}  // namespace rankcast
