#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plan/synthesis/timetable.h"

namespace rankcast::synthesis {

/// The hops that carry one chunk: a path or a tree, with each hop after the one that feeds it.
struct ChunkRoute {
  std::uint32_t chunk = 0;
  std::vector<std::uint32_t> hops;
  /// Lowers the chunk's priority, as if its remaining path were this much shorter.
  Time deferral;
};

struct OrderingStyle {
  /// The most consecutive chunks that leave together when they wait for the same hop.
  std::uint32_t batch = 1;
  /// Between nodes, a rank's own chunks leave before those that it relays.
  bool own_chunks_first = false;
};

/// List scheduling: whenever links are free, the waiting transfer with the longest remaining path
/// starts. A chunk has `bytes`.
Timetable order_routes(std::shared_ptr<const HopGraph> graph, std::span<const ChunkRoute> routes,
                       Bytes bytes, const OrderingStyle& style);

}  // namespace rankcast::synthesis
