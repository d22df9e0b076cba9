#include "cluster/sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

namespace rankcast {
namespace {

constexpr std::string_view gateway_suffix = "/gateway";

/// Returns its gateway.
DeviceId add_site(Cluster& cluster, NodePorts ports, const FatTree& tree, const Sites& sites,
                  std::uint32_t site) {
  const std::size_t first = cluster.devices.size();
  add_fat_tree(cluster, ports, tree);
  const std::size_t end = cluster.devices.size();
  const auto tier_of = [&](std::size_t device) {
    const std::string& name = cluster.devices[device].name;
    return name.substr(0, name.find_first_of("0123456789"));
  };
  const std::string top = tier_of(end - 1);
  const DeviceId gateway = add_switch(cluster, fmt::format("site{}{}", site, gateway_suffix));
  // Wider than all links to other sites together.
  const Cable uplink{std::min(sites.link.bandwidth * sites.count, max_bandwidth),
                     tree.cable.latency};
  for (std::size_t device = first; device < end; ++device) {
    if (tier_of(device) == top) {
      connect(cluster, DeviceId(device), gateway, uplink);
    }
    cluster.devices[device].name.insert(0, fmt::format("site{}/", site));
  }
  return gateway;
}

}  // namespace

Time latency_between_sites(const Cluster& cluster, std::span<const LinkId> links) {
  const auto is_gateway = [&](DeviceId device) {
    return cluster.sites && cluster.devices[device.index()].name.ends_with(gateway_suffix);
  };
  Time latency;
  for (const LinkId id : links) {
    const Link& link = cluster.links[id.index()];
    latency += is_gateway(link.from) && is_gateway(link.to) ? link.latency : Time();
  }
  return latency;
}

void add_sites(Cluster& cluster, NodePorts ports, const FatTree& tree, Sites sites) {
  std::vector<DeviceId> gateways;
  for (std::uint32_t site = 0; site < sites.count; ++site) {
    const auto nodes =
        static_cast<std::size_t>(divide_rounding_up(std::ssize(ports), sites.count - site));
    gateways.push_back(add_site(cluster, ports.first(nodes), tree, sites, site));
    ports = ports.subspan(nodes);
    sites.site_of_node.insert(sites.site_of_node.end(), nodes, site);
    for (std::uint32_t other = 0; other < site; ++other) {
      connect(cluster, gateways[other], gateways[site], sites.link);
    }
  }
  cluster.sites = std::make_shared<const Sites>(std::move(sites));
}

}  // namespace rankcast
