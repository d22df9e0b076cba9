#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cluster/adjacency.h"
#include "cluster/cluster.h"
#include "engine/fast/pairs/pair_classes.h"

namespace rankcast::engine {

/// Finds the symmetries that exchange equal parts under the same switches: nodes under their
/// leaves, leaves with their nodes in a pod, and so on. It looks only at the wiring near the
/// members.
class TwinParts {
 public:
  explicit TwinParts(const Cluster& cluster);

  /// Nothing if the pairs would have more than `most_classes`.
  std::optional<PairClasses> classify(std::span<const GpuId> members, std::size_t most_classes);

 private:
  class Search;

  const Cluster& cluster_;
  Adjacency leaving_;
  Adjacency entering_;
  bool has_symmetric_routes_;
  // Scratch space, which each search leaves as it found it.
  std::vector<std::uint32_t> place_of_device_;
  DisjointSets link_sets_;
};

}  // namespace rankcast::engine
