#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "api/common/engine_choice.h"
#include "base/error.h"
#include "cluster/cluster.h"
#include "cluster/rank_demand.h"
#include "engine/contract/rules.h"
#include "plan/builtin/selector.h"
#include "rankcast/run.h"
#include "workload/costs/costs.h"

namespace rankcast {

/// What options and configuration files say about a cluster, whatever workload runs on it.
struct Scenario {
  std::shared_ptr<const Cluster> cluster;
  Rules rules;
  EngineChoice engine;
  collectives::SelectorOptions selection;
  CostOptions costs;
};

/// Applies --plan, and lets nodes name plans. `warnings` must outlive the selection.
void add_user_plans(const SimulationOptions& options, collectives::SelectorOptions& selection,
                    Warnings& warnings);

/// Builds the cluster for this many ranks (0 for its own size), and applies --system and --plan.
Scenario prepare_scenario(const SimulationOptions& options, const RankDemand& ranks,
                          Warnings& warnings);
/// prepare_scenario, and then the options that only `run` has.
Scenario prepare_run(const RunOptions& options, const RankDemand& ranks, Warnings& warnings);

/// For Simulation::exchanges_by_pairs.
bool exchanges_by_pairs(const collectives::SelectorOptions& selection);

std::string_view name_of(NetworkModel model);

}  // namespace rankcast
