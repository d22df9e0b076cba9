#pragma once

#include <optional>
#include <span>

#include "engine/fast/engine.h"

namespace rankcast {

/// A batch run. Rank program i belongs to rank i.
struct BatchRun {
  const Cluster& cluster;
  std::span<const Group> groups;
  std::span<const RankProgram> rank_programs;
  Planner& planner;
  const EngineOptions& options;
};

/// Runs one rank of each class of symmetric ranks, and lets the observer unfold the result.
///
/// This is exact while no two collectives or messages share a link at the same time, which is
/// checked in a trial. If they do, or the ranks differ too much, or the observer cannot unfold, it
/// returns nothing, and has told the observer nothing.
std::optional<WorkCounters> run_folded(const BatchRun& run, Observer& observer);

}  // namespace rankcast
