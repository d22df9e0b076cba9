#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "base/collective.h"
#include "base/error.h"
#include "cluster/cluster.h"
#include "plan/plan.h"

namespace rankcast::synthesis {

/// A collective among all the ranks of a connected cluster.
struct Problem {
  const Cluster& cluster;
  Collective collective = Collective::all_gather;
  Bytes size;  ///< Of the whole buffer.
  std::uint32_t root = 0;
  /// For each rank, pair of ranks or broadcast. Without it, the synthesizer chooses.
  std::optional<std::uint32_t> chunks;
  std::uint64_t seed = 0;
  /// The thread blocks that a GPU may have, where each has a speed; else zero.
  std::uint32_t most_blocks = 0;
  /// Takes each plan that the search's own model cannot rule out, and returns its true time.
  std::function<Time(plan::Plan&&)> offer;
  /// Told how far the search is, from 0 to 1. It may throw to abandon it.
  std::function<void(double done, std::string_view stage)> progress;

  [[nodiscard]] std::uint32_t ranks() const { return cluster.gpus.size(); }
  /// How many parts the buffer has before it is cut into chunks.
  [[nodiscard]] std::uint32_t shards() const { return has_root(collective) ? 1 : ranks(); }
  void report(double done, std::string_view stage) const {
    if (progress) {
      progress(done, stage);
    }
  }
};

/// The most transfers that a plan may have.
inline constexpr double most_transfers = 9e6;

/// Refuses a plan with more transfers than that.
void check_transfers(const Problem& problem, double transfers);

}  // namespace rankcast::synthesis
