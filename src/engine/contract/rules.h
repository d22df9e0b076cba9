#pragma once

#include <cstdint>

#include "base/units.h"
#include "engine/contract/network_model.h"

namespace rankcast {

struct RemoteMemory {
  enum class Sharing : std::uint8_t { absent, unqueued, per_node, pool };

  Sharing sharing = Sharing::absent;
  std::uint32_t ranks_per_node = 1;
  Time latency;
  Rate bandwidth = Rate::max();
};

/// What ran beside GPU compute.
struct CollectiveOverlap {
  Time time;                            ///< In which any simulated collective ran on its rank.
  std::uint64_t block_picoseconds = 0;  ///< Of each collective, its time x its thread blocks.
};

/// The options of the timing rules in docs/model.md. Both engines implement all of them.
struct Rules {
  NetworkModel network = NetworkModel::flow;
  RemoteMemory remote_memory;
  /// Added to the latency of a trace's send.
  Time send_latency;
  /// GPU compute takes this much longer for each unit of time that it overlaps a collective.
  double overlap_slowdown = 0;
  /// If not zero, it also loses the share of these that the collectives' thread blocks take.
  std::uint32_t multiprocessors = 0;

  /// Streams and priorities are ignored, and a rank runs one collective, send or memory access
  /// at a time.
  bool one_communication_slot = false;
  /// If false, each member starts its part alone, and collectives pair up in the order in which
  /// the members start them.
  bool rendezvous = true;
  /// Network and remote-memory times are rounded down to whole nanoseconds.
  bool whole_nanoseconds = false;
  /// If not zero, a trace's receive sends this many bytes to its sender, whose payload waits.
  Bytes receive_handshake;
  /// The packet model jumps over stretches in which all rates are steady. This is approximate.
  bool skips_steady_states = false;

  [[nodiscard]] NetworkCapabilities capabilities() const { return capabilities_of(network); }

  [[nodiscard]] bool overlap_slows() const { return overlap_slowdown > 0 || multiprocessors > 0; }
  /// How much later than its nominal end a GPU node ends.
  [[nodiscard]] Time extension_for(CollectiveOverlap overlap) const {
    const double lost =
        multiprocessors == 0 ? 0 : static_cast<double>(overlap.block_picoseconds) / multiprocessors;
    const auto limit = static_cast<double>(time_limit.count());
    return scaled(overlap.time, overlap_slowdown) +
           Time(static_cast<std::int64_t>(lost < limit ? lost : limit));
  }
};

}  // namespace rankcast
