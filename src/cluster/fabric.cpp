#include "cluster/fabric.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace rankcast {
namespace {

using PortGroups = std::vector<std::vector<DeviceId>>;

PortGroups group_in_order(NodePorts nodes, std::size_t size) {
  PortGroups groups;
  for (const auto& ports : nodes) {
    for (const DeviceId port : ports) {
      if (groups.empty() || groups.back().size() == size) {
        groups.emplace_back();
      }
      groups.back().push_back(port);
    }
  }
  return groups;
}

PortGroups group_by_rail(NodePorts nodes, std::size_t size) {
  PortGroups groups;
  for (std::size_t first = 0; first < nodes.size(); first += size) {
    const std::size_t base = groups.size();
    for (const auto& ports : nodes.subspan(first, std::min(size, nodes.size() - first))) {
      groups.resize(std::max(groups.size(), base + ports.size()));
      for (std::size_t rail = 0; rail < ports.size(); ++rail) {
        groups[base + rail].push_back(ports[rail]);
      }
    }
  }
  return groups;
}

std::vector<DeviceId> add_tier(Cluster& cluster, std::string_view name, std::size_t count,
                               bool reduces = false) {
  std::vector<DeviceId> tier;
  tier.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    tier.push_back(add_switch(cluster, fmt::format("{}{}", name, i), reduces));
  }
  return tier;
}

}  // namespace

void add_fat_tree(Cluster& cluster, NodePorts ports, const FatTree& tree) {
  const PortGroups groups = tree.rails ? group_by_rail(ports, tree.ports_per_leaf)
                                       : group_in_order(ports, tree.ports_per_leaf);
  const auto leaves = add_tier(cluster, "leaf", groups.size(), tree.reduces);
  double fullest = 0;
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    fullest = std::max(fullest, static_cast<double>(groups[leaf].size()));
    for (const DeviceId port : groups[leaf]) {
      connect(cluster, port, leaves[leaf], tree.cable);
    }
  }
  if (leaves.size() < 2) {
    return;
  }

  // Where the ratio is not a whole number of cables, each uplink is slowed to make it exact.
  const double cables_up = fullest / tree.oversubscription;
  const auto planes = static_cast<std::size_t>(std::ceil(cables_up));
  const double each =
      static_cast<double>(tree.cable.bandwidth.count()) * (cables_up / static_cast<double>(planes));
  const Cable uplink{Rate(static_cast<std::int64_t>(std::ceil(each))), tree.cable.latency};

  const std::size_t usual_pod = leaves.size() > 64 ? 32 : leaves.size();
  const std::size_t pod_size = tree.leaves_per_pod != 0 ? tree.leaves_per_pod : usual_pod;
  const std::size_t pods = (leaves.size() + pod_size - 1) / pod_size;
  check_cluster_size(0, 2.0 * static_cast<double>(leaves.size() * planes), cluster.name);
  const auto spines = add_tier(cluster, "spine", pods * planes);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    for (std::size_t plane = 0; plane < planes; ++plane) {
      connect(cluster, leaves[leaf], spines[leaf / pod_size * planes + plane], uplink);
    }
  }
  if (pods == 1) {
    return;
  }
  const auto cores = add_tier(cluster, "core", planes * pod_size);
  for (std::size_t spine = 0; spine < spines.size(); ++spine) {
    for (std::size_t core = 0; core < pod_size; ++core) {
      connect(cluster, spines[spine], cores[spine % planes * pod_size + core], uplink);
    }
  }
}

void add_dragonfly(Cluster& cluster, NodePorts ports, const Dragonfly& dragonfly) {
  const PortGroups served = group_in_order(ports, dragonfly.ports_per_router);
  const std::size_t size = dragonfly.routers_per_group;
  const std::size_t groups = (served.size() + size - 1) / size;
  const std::size_t each_router =
      dragonfly.global_links != 0 ? dragonfly.global_links : dragonfly.ports_per_router;
  const std::size_t each_pair =
      groups < 2 ? 0 : std::max<std::size_t>(1, each_router * size / (groups - 1));
  check_cluster_size(
      0, static_cast<double>(groups) * static_cast<double>(size * size + groups * each_pair),
      cluster.name);

  std::vector<std::vector<DeviceId>> routers;
  for (std::size_t group = 0; group < groups; ++group) {
    routers.push_back(
        add_tier(cluster, fmt::format("group{}/router", group), size, dragonfly.reduces));
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = a + 1; b < size; ++b) {
        connect(cluster, routers[group][a], routers[group][b], dragonfly.cable);
      }
    }
  }
  for (std::size_t router = 0; router < served.size(); ++router) {
    for (const DeviceId port : served[router]) {
      connect(cluster, port, routers[router / size][router % size], dragonfly.cable);
    }
  }
  // Each group deals its global links out to its routers in turn.
  std::vector<std::size_t> dealt(groups);
  for (std::size_t a = 0; a < groups; ++a) {
    for (std::size_t b = a + 1; b < groups; ++b) {
      for (std::size_t copy = 0; copy < each_pair; ++copy) {
        connect(cluster, routers[a][dealt[a]++ % size], routers[b][dealt[b]++ % size],
                dragonfly.global_cable);
      }
    }
  }
}

}  // namespace rankcast
