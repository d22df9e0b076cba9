#pragma once

#include <cstdint>

#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

/// Packing takes about the fourth power of the ranks.
inline constexpr std::uint32_t most_forest_ranks = 512;

struct Forest {
  Time time;  ///< Of the best plan that was offered.
  /// In bytes of the whole buffer per second, latency aside. An all-reduce counts as a
  /// reduce-scatter followed by an all-gather. Zero for a single rank.
  double optimal_algbw = 0;
  double packed_algbw = 0;  ///< What this number of trees can reach.
  std::uint32_t trees_per_rank = 0;
  bool pins_routes = false;
};

bool forest_implements(Collective collective);

/// Finds the exact throughput optimum, removes the switches and packs spanning trees, after
/// ForestColl. Problem::chunks is the number of trees for each rank. With `may_pin`, a connection
/// may be pinned to a path that the router would not choose, where the optimum needs it.
Forest synthesize_forest(const Problem& problem, bool may_pin);

}  // namespace rankcast::synthesis
