#pragma once

#include <span>

#include "engine/fast/engine.h"

namespace rankcast {

/// A run whose rank programs are all known at its start, one for each rank, in the order of ranks.
/// Only a folded run leaves ranks out.
struct BatchRun {
  const Cluster& cluster;
  std::span<const Group> groups;
  std::span<const RankProgram> rank_programs;
  Planner& planner;
  EngineOptions options;
};

}  // namespace rankcast
