#pragma once

#include "cluster/rank_demand.h"
#include "workload/workload.h"

namespace rankcast {

/// A training step asks that its groups be kept within nodes. Any other workload's ranks lie where
/// they were recorded, and fill the nodes in order.
RankDemand demand_of(const Workload& workload);

/// What a training step with these ranks and groups asks.
RankDemand demand_of_step(const Workload& workload);

}  // namespace rankcast
