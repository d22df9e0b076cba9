#include "engine/network/hybrid/route_parts.h"

#include <algorithm>
#include <array>

namespace rankcast {

RouteParts::RouteParts(const Cluster& cluster, const packet::PortGraph& graph, RouteTable& routes)
    : cluster_(cluster), graph_(graph), routes_(routes), fabric_rates_(cluster.devices.size()) {
  std::vector<Rate> incoming(cluster.devices.size());
  for (std::size_t id = 0; id < cluster.links.size(); ++id) {
    if (const Link& link = cluster.links[id]; graph.carries_packets(LinkId(id))) {
      fabric_rates_[link.from.index()] += link.bandwidth;
      incoming[link.to.index()] += link.bandwidth;
    }
  }
  std::ranges::transform(fabric_rates_, incoming, fabric_rates_.begin(), std::ranges::max);
}

/// The link between a GPU and a NIC holds nothing back if it is as fast as the NIC's cables.
bool RouteParts::outruns_nic(const Link& link) const {
  return std::ranges::any_of(std::array{link.from, link.to}, [&](DeviceId end) {
    const Rate cables = fabric_rates_[end.index()];
    return cluster_.devices[end.index()].kind == DeviceKind::nic && cables > Rate() &&
           link.bandwidth >= cables;
  });
}

RouteParts::Cut RouteParts::cut(RouteId route) {
  cuts_.resize(std::max<std::size_t>(cuts_.size(), route.index() + 1));
  Cut& cut = cuts_[route.index()];
  if (cut.is_known) {
    return cut;
  }
  cut = {.first_leg = static_cast<std::uint32_t>(legs_.size()), .is_known = true};
  const std::span<const LinkId> links = routes_.links(route);
  const auto link = [&](LinkId id) -> const Link& { return cluster_.links[id.index()]; };
  const auto branches = [&](LinkId a, LinkId b) { return link(a).to != link(b).from; };
  if (std::ranges::adjacent_find(links, branches) != links.end()) {
    // A switch multicasts or reduces, which packets here cannot.
    cut.is_tree_in_fabric = graph_.carries_packets(links.front());
    return cut;
  }
  Route inside;
  for (const LinkId id : links) {
    if (!graph_.carries_packets(id)) {
      if (!outruns_nic(link(id))) {
        inside.links.push_back(id);
      }
      continue;
    }
    if (cluster_.devices[link(id).from.index()].kind != DeviceKind::network_switch) {
      legs_.push_back({.first = id});
      ++cut.legs;
    }
    legs_.back().last = id;
    legs_.back().latency += link(id).latency;
  }
  if (cut.legs > 0 && !inside.links.empty()) {
    cut.inside = routes_.add(inside);
  }
  return cut;
}

}  // namespace rankcast
