#pragma once

#include <span>
#include <vector>

#include "cluster/adjacency.h"
#include "cluster/builder.h"
#include "cluster/cluster.h"

namespace rankcast {

struct GridAxis {
  Axis axis;
  Cable cable;
};

/// A product of lines, rings, full meshes and switches; the first axis varies fastest. The GPUs
/// are the first devices, and each axis's switches follow. All the GPUs are one node.
Cluster make_grid(std::string name, std::span<const GridAxis> axes, bool switches_reduce);

/// Appends the route that crosses the axes in order. A ring is crossed the shorter way round, and
/// upwards if both are equal.
void append_grid_route(const Cluster& cluster, const Adjacency& leaving, DeviceId from, DeviceId to,
                       std::vector<LinkId>& links);

}  // namespace rankcast
