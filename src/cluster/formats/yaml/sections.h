#pragma once

#include "base/io/config.h"
#include "cluster/cluster.h"
#include "cluster/rank_demand.h"

namespace rankcast {

// Each reads one part of a description into the cluster.

void read_gpu_model(const Config& section, GpuModel& model);
void read_software_costs(const Config& section, SoftwareCosts& costs);
void read_library(const Config& section, Cluster& cluster);
void read_transport(const Config& section, Cluster& cluster);

/// `nodes`, `gpus`, `nics`, `switches`, `fabric` and `links`.
void read_graph(const Config& description, const RankDemand& ranks, Cluster& cluster);

/// Adds the links that a list describes.
void read_links(const Config& list, Cluster& cluster);
void read_placement(const Config& placement, Cluster& cluster);
/// Moves the GPUs of each node that would split a run to the end, if enough others are left.
/// Returns the number of those others.
std::size_t keep_runs_whole(const RankDemand& ranks, Cluster& cluster);
/// `reroute_delay` may be null.
void read_overrides(const Config& list, const Config* reroute_delay, Cluster& cluster);

}  // namespace rankcast
