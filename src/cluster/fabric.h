#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/builder.h"
#include "cluster/cluster.h"

namespace rankcast {

/// For each node, the devices that plug into the network: its NICs, or else its GPUs.
using NodePorts = std::span<const std::vector<DeviceId>>;

struct FatTree {
  Cable cable;
  std::uint32_t ports_per_leaf = 32;  ///< Downwards.
  /// With more leaves than this there is a third tier. Zero means pods of 32 beyond 64 leaves.
  std::uint32_t leaves_per_pod = 0;
  double oversubscription = 1;  ///< A leaf's capacity downwards over its capacity upwards.
  bool rails = false;           ///< A leaf serves the same port of many nodes.
  bool reduces = false;         ///< The leaves can multicast and add.
};

/// Adds the switches leaf*, spine* and core*, as far as the ports need them.
void add_fat_tree(Cluster& cluster, NodePorts ports, const FatTree& tree);

/// Groups of fully meshed routers, with equally many global links between each two groups.
struct Dragonfly {
  Cable cable;
  Cable global_cable;
  std::uint32_t ports_per_router = 4;
  std::uint32_t routers_per_group = 8;
  /// For each router. Zero means as many as ports; it is raised to reach every other group.
  std::uint32_t global_links = 0;
  bool reduces = false;
};

/// Adds the switches group*/router*.
void add_dragonfly(Cluster& cluster, NodePorts ports, const Dragonfly& dragonfly);

}  // namespace rankcast
