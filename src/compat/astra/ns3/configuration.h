#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "cluster/cluster.h"
#include "compat/astra/flaws.h"

namespace rankcast::astra {

/// Where the ns-3 back end writes. An empty path stands for no file.
struct Ns3Paths {
  std::string message_times;
  std::string pauses;
  std::string queues;
  Time first_queue_sample;
};

/// All that the files of ASTRA-sim's ns-3 back end say.
struct Ns3Network {
  Cluster cluster;  ///< With its Transport, and not pooled.
  Ns3Paths outputs;
  std::string topology;       ///< Its path.
  std::int64_t control_mode;  ///< CC_MODE
  bool recovers_slowly;       ///< DCQCN waits over a hundred times as long to raise as to cut.
};

Ns3Network read_ns3_network(const std::string& configuration, const std::string& logical_topology,
                            std::uint64_t seed, Warnings& warnings);

/// Names the conventions of that back end that a run on this network rests on.
void add_ns3_flaws(const Ns3Network& network, Flaws& flaws);

}  // namespace rankcast::astra
