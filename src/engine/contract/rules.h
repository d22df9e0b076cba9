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

/// The options of the timing rules in docs/model.md. Both engines implement all of them.
struct Rules {
  NetworkModel network = NetworkModel::flow;
  RemoteMemory remote_memory;
  /// Added to the latency of a trace's send.
  Time send_latency;
  /// GPU compute takes this much longer for each unit of time that it overlaps a collective.
  double overlap_slowdown = 0;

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

  [[nodiscard]] NetworkCapabilities capabilities() const { return capabilities_of(network); }
};

}  // namespace rankcast
