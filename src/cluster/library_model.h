#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"

namespace rankcast {

/// What one of the collective library's ways of moving data costs beyond the links.
struct TransportCosts {
  Time startup;      ///< Once for each collective.
  Time node_hop;     ///< For each message inside a node.
  Time network_hop;  ///< For each message between nodes.
  /// The share of a link's bandwidth that it can use, after the protocol's own flags.
  double node_efficiency = 1;
  double network_efficiency = 1;
};

/// The generation of GPUs whose constants NCCL uses to choose an algorithm.
enum class LibraryTuning : std::uint8_t { volta, ampere, hopper, blackwell };
inline constexpr std::array<std::string_view, 4> library_tuning_names{"volta", "ampere", "hopper",
                                                                      "blackwell"};

/// The vendor's collective library on a cluster: how it chooses, and what its choices cost.
struct LibraryModel {
  LibraryTuning tuning = LibraryTuning::hopper;
  std::string algorithms;  ///< As NCCL_ALGO.
  std::string protocols;   ///< As NCCL_PROTO.
  /// If not zero, a node is an NVLink domain made of hosts with this many GPUs.
  std::uint32_t gpus_per_host = 0;

  TransportCosts ll;
  TransportCosts ll128;
  TransportCosts simple;
  // The network hops of these two include filling a pipeline of large chunks. Smaller calls have
  // smaller chunks, so below 32 MiB they shrink towards the hop of LL.
  TransportCosts nvls;
  TransportCosts p2p;  ///< All-to-all, gather, scatter and sendrecv.
  /// Filling and draining the pipeline, for 1 MiB through each GPU. It grows with the square root.
  Time ramp;
  /// What the hosts' proxies add to each step of a ring across nodes.
  Time relay_latency;
  /// Of the links inside a node, in a ring that also crosses the network with fewer channels.
  double relay_efficiency = 1;
  /// Of all links, in a tree or PAT.
  double tree_efficiency = 1;
};

struct NamedTransport {
  std::string_view name;
  TransportCosts LibraryModel::* costs;
};

inline constexpr std::array<NamedTransport, 5> library_transports{
    {{"ll", &LibraryModel::ll},
     {"ll128", &LibraryModel::ll128},
     {"simple", &LibraryModel::simple},
     {"nvls", &LibraryModel::nvls},
     {"p2p", &LibraryModel::p2p}}};

}  // namespace rankcast
