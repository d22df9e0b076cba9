#pragma once

#include <span>

#include "cluster/cluster.h"
#include "engine/contract/observer.h"
#include "engine/contract/rules.h"
#include "plan/planner.h"
#include "workload/costs/rank_program.h"
#include "workload/workload.h"

namespace rankcast {

/// Runs the rank programs on a plain, slow implementation of docs/model.md, against which the fast
/// engine is checked. It reports nodes, collectives and messages, but neither plan steps nor link
/// rates.
void run_reference(const Cluster& cluster, std::span<const Group> groups,
                   std::span<const RankProgram> rank_programs, const Rules& rules, Planner& planner,
                   Observer& observer);

}  // namespace rankcast
