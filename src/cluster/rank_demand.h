#pragma once

#include <cstdint>
#include <vector>

namespace rankcast {

/// The ranks that a cluster must hold, and the runs of adjacent ranks that should not straddle a
/// node. Runs of one length tile the ranks, and each list has its most important length first.
struct RankDemand {
  RankDemand(std::uint32_t ranks = 0) : count(ranks) {}

  std::uint32_t count = 0;
  /// Of groups that every layer waits for. They are kept whole at any cost in GPUs.
  std::vector<std::uint32_t> tight_runs;
  /// Of the other groups, which are kept whole only if that idles less than an eighth of a node.
  std::vector<std::uint32_t> loose_runs;

  /// How many ranks to put on each node of this size.
  [[nodiscard]] std::uint32_t ranks_on_node(std::uint32_t gpus) const;

  friend auto operator<=>(const RankDemand&, const RankDemand&) = default;
};

}  // namespace rankcast
