#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/builder.h"
#include "cluster/cluster.h"
#include "cluster/fabric.h"

namespace rankcast {

inline constexpr std::uint32_t max_sites = 256;

/// Buildings or regions, each with a fabric of its own, and a long link between every two.
struct Sites {
  std::uint32_t count = 1;
  Cable link;
  /// What one connection may have on its way. It sends no more than this in a round trip.
  Bytes window = mebibytes(4);
  bool places_groups = true;  ///< If false, ranks take the GPUs in order.
  std::vector<std::uint32_t> site_of_node;
};

/// Zero in a cluster without sites.
inline std::uint32_t site_of(const Cluster& cluster, GpuId gpu) {
  const std::uint32_t node = cluster.gpu(gpu).node;
  return cluster.sites && node < cluster.sites->site_of_node.size()
             ? cluster.sites->site_of_node[node]
             : 0;
}

/// Of those of the links that join two sites.
Time latency_between_sites(const Cluster& cluster, std::span<const LinkId> links);

/// Deals the nodes out to the sites in order, and gives each site a fat tree site*/leaf* and so on.
/// Its top switches lead to site*/gateway, and only the links between gateways limit what crosses.
void add_sites(Cluster& cluster, NodePorts ports, const FatTree& tree, Sites sites);

}  // namespace rankcast
