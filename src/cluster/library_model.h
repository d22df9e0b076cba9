#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"

namespace rankcast {

/// What a thread block pays to move data over connections under one protocol.
struct ProtocolCosts {
  Time startup;  ///< Once for each call, beyond the launch.
  Rate send_rate = Rate::max();
  Rate receive_rate = Rate::max();
  Time slice;        ///< For each slice that a block handles.
  Time node_hop;     ///< Added to the latency of a route inside a node.
  Time network_hop;  ///< The same between nodes.
  Time proxy;        ///< For each slice that leaves a node. A GPU's proxy serves one at a time.
};

/// The generation of GPUs whose constants the library uses to choose an algorithm.
enum class LibraryTuning : std::uint8_t { volta, ampere, hopper, blackwell, cdna };
inline constexpr std::array<std::string_view, 5> library_tuning_names{"volta", "ampere", "hopper",
                                                                      "blackwell", "cdna"};

/// The vendor's collective library on a cluster: how it chooses, and what the steps of any plan
/// cost there. docs/model.md has the rules, and library_figures.h each figure's meaning and range.
struct LibraryModel {
  LibraryTuning tuning = LibraryTuning::hopper;
  std::string algorithms;  ///< As NCCL_ALGO.
  std::string protocols;   ///< As NCCL_PROTO.
  /// If not zero, a node is an NVLink domain made of hosts with this many GPUs.
  std::uint32_t gpus_per_host = 0;
  std::uint32_t channels = 0;  ///< If not zero, in place of the number that the library would take.
  bool pxn = true;             ///< Data leaves a node through its NIC on the receiver's rail.
  bool one_thread = false;     ///< One thread issues the calls of all a node's GPUs.
  Bytes ll_slice = kibibytes(32);  ///< The data in a step of an LL connection's buffer.

  Time host_issue;
  Time ramp;
  Time handover;
  Time fence;
  double sum_term = 0;
  ProtocolCosts simple;
  ProtocolCosts ll;
  ProtocolCosts ll128;

  Time stream_startup;
  Time stream_slice;
  Time stream_network_slice;
  double stream_efficiency = 1;

  Time switch_startup;
  double switch_efficiency = 1;
  double mixed_efficiency = 1;

  Time connection_setup;
  Time round_trip;
  double read_efficiency = 1;
  Time signal_fence;
};

}  // namespace rankcast
