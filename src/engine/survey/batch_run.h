#pragma once

#include <functional>
#include <span>

#include "engine/fast/engine.h"

namespace rankcast {

/// What a run has to execute, once it is known which fast paths apply.
struct ExpectedWork {
  double event_nodes = 0;
  double swept_nodes = 0;
  /// Of all-to-alls that share links with their like, and so probably run message by message.
  double contended_transfers = 0;
};

/// A run whose rank programs are all known at its start, one for each rank, in the order of ranks.
/// Only a folded run leaves ranks out.
struct BatchRun {
  const Cluster& cluster;
  std::span<const Group> groups;
  std::span<const RankProgram> rank_programs;
  Planner& planner;
  EngineOptions options;
  /// If set, it is called before the first node runs.
  std::function<void(const ExpectedWork&)> announce;
};

}  // namespace rankcast
