#pragma once

#include "base/io/config.h"
#include "cluster/cluster.h"
#include "cluster/rank_demand.h"

namespace rankcast {

/// Refuses a newer format and unknown top-level keys.
void check_cluster_description(const Config& description);

/// Lays `changes` over `base`: maps merge, the lists `switches`, `links` and `overrides` at the top
/// level grow, and other values are replaced.
void merge_cluster_descriptions(Config& base, const Config& changes);

/// Adds what a description says to a cluster that is empty, or is the description's base. A node
/// template without a count is repeated until it holds the ranks. Nothing is pooled yet.
void apply_cluster_description(const Config& description, const RankDemand& ranks,
                               Cluster& cluster);

}  // namespace rankcast
