#pragma once

#include <vector>

#include "cluster/adjacency.h"
#include "cluster/cluster.h"

namespace rankcast {

/// The paths between two GPUs that pass through no other GPU and through no device twice, those of
/// fewest hops first. The list is cut off at 64, or sooner in a large and tangled fabric.
std::vector<std::vector<LinkId>> switched_paths(const Cluster& cluster, const Adjacency& leaving,
                                                DeviceId from, DeviceId to);

}  // namespace rankcast
