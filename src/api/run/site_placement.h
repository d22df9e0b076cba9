#pragma once

#include <vector>

#include "cluster/cluster.h"
#include "workload/workload.h"

namespace rankcast {

/// Reorders the GPUs of a workload's ranks, node by node, so that the fewest bytes cross between
/// sites. It tries dealing runs of nodes out to the sites, for every length of run that divides a
/// site's share. Each axis of a parallel layout is split by one of those.
void arrange_on_sites(const Workload& workload, const Cluster& cluster, std::vector<GpuId>& gpus);

}  // namespace rankcast
