#pragma once

#include "base/error.h"
#include "cluster/cluster.h"

namespace rankcast {

/// Makes a fully described cluster ready to simulate: pools it as its routing asks, marks the
/// links that cannot fill, and warns where spraying is not modelled exactly. Ids change.
void finish_cluster(Cluster& cluster, Warnings& warnings);

/// Merges parallel links at GPUs and, with spraying, all parallel links and all interchangeable
/// switches and NICs. Their capacities add up.
void pool_cluster(Cluster& cluster);

/// Sets Link::never_full where the limits of the other links imply a link's own.
void mark_never_full(Cluster& cluster);

}  // namespace rankcast
