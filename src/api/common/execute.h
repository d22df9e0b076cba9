#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "api/common/engine_choice.h"
#include "cluster/cluster.h"
#include "engine/contract/observer.h"
#include "engine/contract/rules.h"
#include "plan/planner.h"
#include "rankcast/options.h"
#include "workload/costs/rank_program.h"
#include "workload/workload.h"

namespace rankcast {

/// All that an engine is given. Rank program i belongs to rank i of the workload.
struct Simulation {
  const Workload& workload;
  const Cluster& cluster;
  std::span<const RankProgram> rank_programs;
  Rules rules;
  Planner& planner;
  EngineChoice engine;
  /// The planner gives each pair of an all-to-all a message of its own. Only the run's size depends
  /// on it.
  bool exchanges_by_pairs = false;
};

/// Runs to the end, and returns its work counters.
std::map<std::string, std::uint64_t> execute(const Simulation& simulation,
                                             const SimulationOptions& options, Observer& observer);

}  // namespace rankcast
