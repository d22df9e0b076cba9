#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/synthesis/packing.h"

namespace rankcast::synthesis {

struct PackedTrees {
  HopGraph graph;
  std::vector<TreeBatch> batches;  ///< In the order of their roots.
  bool reversed = false;           ///< They reduce, on the reversed hops.
  std::uint32_t trees = 0;         ///< For each rank.
  double tree_rate = 0;            ///< In bytes per second.
};

/// Turns trees, which assume that data flows like water, into plans that move chunks. It offers
/// plans with different connections until one comes near the trees' throughput, and returns the
/// best time.
Time stream_trees(const Problem& problem, std::span<const PackedTrees> phases);

}  // namespace rankcast::synthesis
