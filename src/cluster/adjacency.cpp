#include "cluster/adjacency.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/random.h"

#include "cluster/builder.h"

namespace rankcast {

Adjacency::Adjacency(const Cluster& cluster, Side side, const LinkFilter& keep)
    : starts_(cluster.devices.size() + 1) {
  const auto near = side == Side::leaving ? &Link::from : &Link::to;
  const auto far = side == Side::leaving ? &Link::to : &Link::from;
  std::vector<LinkId> kept;
  kept.reserve(cluster.links.size());
  for (std::size_t i = 0; i < cluster.links.size(); ++i) {
    if (!keep || keep(cluster.links[i])) {
      kept.emplace_back(i);
      ++starts_[(cluster.links[i].*near).index() + 1];
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  arcs_.resize(kept.size());
  std::vector<std::uint32_t> next = starts_;
  for (const LinkId id : kept) {
    const Link& link = cluster.links[id.index()];
    arcs_[next[(link.*near).index()]++] = {link.*far, id};
  }
  for (std::size_t device = 0; device < cluster.devices.size(); ++device) {
    // Links of one device are in ascending id already.
    const auto arcs =
        std::span(arcs_).subspan(starts_[device], starts_[device + 1] - starts_[device]);
    if (!std::ranges::is_sorted(arcs, {}, &Arc::other)) {
      std::ranges::sort(
          arcs, [](Arc a, Arc b) { return std::tie(a.other, a.link) < std::tie(b.other, b.link); });
    }
  }
}

std::span<const Arc> Adjacency::between(DeviceId device, DeviceId other) const {
  return std::ranges::equal_range(of(device), other, {}, &Arc::other);
}

std::vector<std::uint32_t> connected_parts(const Cluster& cluster, const LinkFilter& keep) {
  // A union-find forest in which each device points to a lower one.
  std::vector<std::uint32_t> parts(cluster.devices.size());
  std::iota(parts.begin(), parts.end(), 0);
  const auto root = [&](std::uint32_t device) {
    while (parts[device] != device) {
      device = parts[device] = parts[parts[device]];
    }
    return device;
  };
  for (const Link& link : cluster.links) {
    if (!keep || keep(link)) {
      const std::uint32_t a = root(link.from.index());
      const std::uint32_t b = root(link.to.index());
      parts[std::max(a, b)] = std::min(a, b);
    }
  }
  std::uint32_t count = 0;
  for (std::uint32_t device = 0; device < parts.size(); ++device) {
    parts[device] = parts[device] == device ? count++ : parts[parts[device]];
  }
  return parts;
}

const Arc& draw_arc(const Cluster& cluster, std::span<const Arc> arcs, std::uint64_t key) {
  if (arcs.size() == 1) {
    return arcs.front();
  }
  const std::uint64_t bits = keyed_random(key, arcs.front().link.index());
  if (cluster.routing == Routing::ecmp) {
    return arcs[bits % arcs.size()];
  }
  std::uint64_t cables = 0;
  for (const Arc& arc : arcs) {
    cables += cluster.links[arc.link.index()].cables;
  }
  std::uint64_t cable = bits % cables;
  const Arc* arc = arcs.data();
  for (; cable >= cluster.links[arc->link.index()].cables; ++arc) {
    cable -= cluster.links[arc->link.index()].cables;
  }
  return *arc;
}

LinkFilter links_inside_nodes(const Cluster& cluster) {
  constexpr std::int64_t unknown = -1;
  constexpr std::int64_t shared = -2;
  std::vector<std::int64_t> nodes(cluster.devices.size(), unknown);
  for (const Gpu& gpu : cluster.gpus) {
    nodes[gpu.device.index()] = gpu.node;
  }
  for (const Link& link : cluster.links) {
    if (is_gpu(cluster, link.from) &&
        cluster.devices[link.to.index()].kind == DeviceKind::network_switch) {
      std::int64_t& node = nodes[link.to.index()];
      node =
          node == unknown || node == nodes[link.from.index()] ? nodes[link.from.index()] : shared;
    }
  }
  return [nodes = std::move(nodes)](const Link& link) {
    return nodes[link.from.index()] >= 0 && nodes[link.from.index()] == nodes[link.to.index()];
  };
}

}  // namespace rankcast
