#include "plan/builtin/group_topology.h"

#include <algorithm>
#include <map>
#include <set>

#include "cluster/sites.h"

namespace rankcast::collectives {
namespace {

class LinkProber {
 public:
  LinkProber(const Cluster& cluster, Router& router, std::span<const Rank> members,
             const GroupLayout& layout)
      : cluster_(cluster), router_(router), members_(members), layout_(layout) {}

  /// The route is empty between two ranks on one GPU.
  [[nodiscard]] Route route_to(std::uint32_t index, std::uint32_t from = 0) const {
    Route route;
    router_.unicast(cluster_.gpu_of(rank_at(from)), cluster_.gpu_of(rank_at(index)), 0, route);
    return route;
  }

  [[nodiscard]] Rate bandwidth_of(const Route& route) const {
    Rate least = Rate::max();
    for (const LinkId link : route.links) {
      least = std::min(least, cluster_.links[link.index()].bandwidth);
    }
    return least;
  }

  [[nodiscard]] bool crosses_switch(const Route& route) const {
    return std::ranges::any_of(route.links, [&](LinkId link) {
      return cluster_.devices[cluster_.links[link.index()].to.index()].kind != DeviceKind::gpu;
    });
  }

  [[nodiscard]] LinkProfile along(std::uint32_t size, std::uint32_t stride) const {
    const Route next = route_to(stride);
    const Route opposite = route_to(size / 2 * stride);
    const Route last = route_to((size - 1) * stride);
    LinkProfile reach{.latency = next.latency, .bandwidth = bandwidth_of(next)};
    if (crosses_switch(next) || crosses_switch(last)) {
      reach.latency = std::max({next.latency, opposite.latency, last.latency});
      reach.bandwidth = std::min({reach.bandwidth, bandwidth_of(opposite), bandwidth_of(last)});
      reach.lone_bandwidth = reach.bandwidth;
      if (!cluster_.library && stride > 1) {
        // The lines of an upper dimension run side by side, and may share an uplink.
        reach.bandwidth = std::min(reach.bandwidth, least_share(stride, size / 2 * stride));
        if (reach.bandwidth < reach.lone_bandwidth) {
          const Rate spread = least_share(stride, stride, size - 1);
          const Rate in_a_ring = least_share(stride, stride);
          reach.spread_bandwidth = spread.count() / 3 > in_a_ring.count() / 2 ? spread : Rate();
        }
      } else if (!cluster_.library && size == layout_.span()) {
        // So may the hops of one ring through all dimensions.
        reach.bandwidth = std::min(reach.bandwidth, least_share(size, 1));
        reach.far_bandwidth = least_share(size, size / 2);
      }
      reach.reduces = all_lines_reduce(size, stride);
      const bool is_sprayed =
          size == layout_.span() && cluster_.routing == Routing::spray && !cluster_.library;
      const std::size_t switches =
          std::max({next.links.size(), opposite.links.size(), last.links.size()}) - 1;
      const bool has_link_to_each_switch = switches == 2 && reach.spread_bandwidth > Rate();
      reach.fans_out = switches == 1 || has_link_to_each_switch || is_sprayed;
    } else if (last.links.size() > next.links.size()) {
      reach.wiring = Wiring::line;
    } else {
      reach.wiring = opposite.links.size() > next.links.size() ? Wiring::ring : Wiring::full;
      reach.fans_out = true;
    }
    reach.latency += cluster_.costs.message_latency;
    const Route first = route_to(1);
    reach.own_links =
        next.links.empty() || first.links.empty() || next.links.front() != first.links.front();
    return reach;
  }

  [[nodiscard]] NodeTopology nodes() const {
    constexpr std::uint32_t most_searched = 16;
    NodeTopology found{.reduces = true};
    std::set<std::uint32_t> sizes{1};
    std::vector<GpuId> gpus;
    std::uint32_t first = 0;
    for (const std::uint32_t size : layout_.node_sizes) {
      if (sizes.insert(size).second) {
        const Route inside = route_to(first + 1, first);
        found.routes.node_latency = inside.latency;
        found.bandwidth = bandwidth_of(inside);
        if (!crosses_switch(inside) && size <= most_searched) {
          found.meshes[size] = search_rings(mesh(first, size));
        }
      }
      for (gpus.clear(); gpus.size() < size; ++first) {
        gpus.push_back(cluster_.gpu_of(rank_at(first)));
      }
      found.reduces = found.reduces && size > 1 && router_.share_reducing_switch(gpus);
    }
    if (layout_.node_sizes.size() > 1) {
      const Route across = route_to(layout_.node_sizes.front());
      // Between sites a connection has a window of its own (site_windows.h).
      found.routes.network_latency = across.latency - latency_between_sites(cluster_, across.links);
      // Of two pairs of GPUs, so that one slow link does not stand for all.
      const std::uint32_t last = layout_.members - 1;
      const Route back = route_to(last - layout_.node_sizes.back(), last);
      found.routes.nic_bandwidth = std::max(bandwidth_of(across), bandwidth_of(back));
      found.rails = rails();
    }
    return found;
  }

 private:
  [[nodiscard]] std::vector<std::int32_t> rails() const {
    std::set<DeviceId> exits;
    std::vector<std::int32_t> indices;
    for (std::uint32_t index = 0; index < layout_.node_rings(); ++index) {
      DeviceId exit = cluster_.gpu(cluster_.gpu_of(rank_at(index))).device;
      for (const LinkId link : route_to(layout_.node_sizes.front() + index, index).links) {
        const DeviceId reached = cluster_.links[link.index()].to;
        if (cluster_.devices[reached.index()].kind == DeviceKind::nic) {
          exit = reached;
          break;
        }
      }
      if (exits.insert(exit).second) {
        indices.push_back(static_cast<std::int32_t>(index));
      }
    }
    return indices;
  }

  /// The bandwidths of the direct links among `size` indices.
  [[nodiscard]] std::vector<std::vector<Rate>> mesh(std::uint32_t first, std::uint32_t size) const {
    std::vector bandwidths(size, std::vector<Rate>(size));
    for (std::uint32_t from = 0; from < size; ++from) {
      for (std::uint32_t to = 0; to < size; ++to) {
        if (const Route route = route_to(first + to, first + from); route.links.size() == 1) {
          bandwidths[from][to] = bandwidth_of(route);
        }
      }
    }
    return bandwidths;
  }

  [[nodiscard]] Rank rank_at(std::uint32_t index) const {
    return members_[layout_.member_at(index)];
  }

  /// What the slowest gets when the first `senders` indices each send at once, in equal parts, to
  /// `peers` others that lie `distance` apart.
  [[nodiscard]] Rate least_share(std::uint32_t senders, std::uint32_t distance,
                                 std::uint32_t peers = 1) const {
    std::map<LinkId, std::int64_t> users;
    Rate least = Rate::max();
    for (std::uint32_t from = 0; from < senders; ++from) {
      for (std::uint32_t peer = 1; peer <= peers; ++peer) {
        const Route route = route_to((from + peer * distance) % layout_.span(), from);
        for (const LinkId link : route.links) {
          const std::int64_t share = cluster_.links[link.index()].bandwidth.count() / ++users[link];
          least = std::min(least, Rate(std::max<std::int64_t>(share, 1)));
        }
      }
    }
    return Rate(std::min(least.count(), Rate::max().count() / peers) * peers);
  }

  [[nodiscard]] bool all_lines_reduce(std::uint32_t size, std::uint32_t stride) const {
    std::vector<GpuId> line(size);
    for (std::uint32_t number = 0; number < layout_.members / size; ++number) {
      const auto first = number / stride * stride * size + number % stride;
      for (std::uint32_t position = 0; position < size; ++position) {
        line[position] = cluster_.gpu_of(rank_at(first + position * stride));
      }
      if (!router_.share_reducing_switch(line)) {
        return false;
      }
    }
    return true;
  }

  const Cluster& cluster_;
  Router& router_;
  std::span<const Rank> members_;
  const GroupLayout& layout_;
};

}  // namespace

GroupTopology survey(const Cluster& cluster, Router& router, std::span<const Rank> members,
                     GroupLayout layout) {
  GroupTopology topology{.layout = std::move(layout)};
  const auto& dimensions = topology.layout.dimensions;
  if (dimensions.empty()) {
    return topology;
  }
  const LinkProber prober(cluster, router, members, topology.layout);
  for (std::size_t number = 0; number < dimensions.size(); ++number) {
    topology.dimensions.push_back(
        prober.along(dimensions[number].size, topology.layout.stride(number)));
  }
  topology.whole =
      dimensions.size() == 1 ? topology.dimensions[0] : prober.along(topology.layout.span(), 1);
  topology.first_hop = prober.bandwidth_of(prober.route_to(1));
  if (cluster.library) {
    topology.nodes = prober.nodes();
  }
  return topology;
}

}  // namespace rankcast::collectives
