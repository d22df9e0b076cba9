#pragma once

#include <cstdint>
#include <vector>

#include "cluster/builder.h"
#include "cluster/cluster.h"
#include "cluster/fabric.h"

namespace rankcast {

// These return every switch and cable on its own. finish_cluster (cluster/finish.h) pools them.

Cluster make_ring(std::uint32_t gpus, Cable cable = {});
/// The switch can multicast and reduce.
Cluster make_switch(std::uint32_t gpus, Cable cable = {});
Cluster make_full(std::uint32_t gpus, Cable cable = {});
Cluster make_mesh(const std::vector<std::uint32_t>& sizes, Cable cable = {});
Cluster make_torus(const std::vector<std::uint32_t>& sizes, Cable cable = {});

/// The nodes under a fabric. Several GPUs in one share a reducing switch, node*/switch.
struct ShapeNodes {
  std::uint32_t gpus_per_node = 1;
  Cable cable{gigabytes_per_second(450)};
};

/// `gpus` must be a multiple of the GPUs in a node.
Cluster make_fat_tree(std::uint32_t gpus, const FatTree& tree, const ShapeNodes& nodes = {});
Cluster make_dragonfly(std::uint32_t gpus, const Dragonfly& dragonfly,
                       const ShapeNodes& nodes = {});

}  // namespace rankcast
