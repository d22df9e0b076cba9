#pragma once

#include <cstdint>

#include "base/io/config.h"
#include "cluster/cluster.h"

namespace rankcast {

// Each reads one part of a description into the cluster.

void read_gpu_model(const Config& section, GpuModel& model);
void read_software_costs(const Config& section, SoftwareCosts& costs);
void read_library(const Config& section, Cluster& cluster);
void read_transport(const Config& section, Cluster& cluster);

/// `nodes`, `gpus`, `nics`, `switches`, `fabric` and `links`.
void read_graph(const Config& description, std::uint32_t ranks, Cluster& cluster);

/// Adds the links that a list describes.
void read_links(const Config& list, Cluster& cluster);
void read_placement(const Config& placement, Cluster& cluster);
/// `reroute_delay` may be null.
void read_overrides(const Config& list, const Config* reroute_delay, Cluster& cluster);

}  // namespace rankcast
