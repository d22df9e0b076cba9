#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "plan/synthesis/hops.h"
#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

/// With k chunks to a shard, chunk j of rank r is number r k + j. In an all-to-all among n ranks,
/// chunk j from r to d is number (r n + d) k + j. A broadcast's chunks count from 0.
struct Transfer {
  std::uint32_t hop = 0;
  std::uint32_t chunk = 0;
  std::uint32_t count = 1;  ///< Of consecutive chunks that travel together.
};

/// Spreads chunks from their owners. Every transfer follows the one that brought its chunk.
struct Timetable {
  std::shared_ptr<const HopGraph> graph;
  std::vector<Transfer> transfers;  ///< In the order of their start.
  Time finish;                      ///< Of one tile, in the search's model.
};

/// A collective's timetables. `reduction` was planned on a reversed graph, and is played backwards
/// with each receiver adding. Either may have no graph.
struct Design {
  std::uint32_t chunks_per_shard = 1;
  Timetable reduction;
  Timetable spreading;

  [[nodiscard]] Time estimate(const Problem& problem) const;
};

bool reduces(Collective collective);
bool spreads(Collective collective);

/// Offers the design's plan, and returns its time. Where a rank's hops compete for one port, there
/// are two: in the first, its sends take turns as the timetable does, and in the second they share
/// the port.
Time offer_design(const Problem& problem, const Design& design, const std::string& name);

}  // namespace rankcast::synthesis
