#include "plan/builtin/group_topology.h"

#include <algorithm>
#include <map>
#include <set>

#include "plan/builtin/ring_search.h"

namespace rankcast::collectives {
namespace {

/// In a larger group, sending to all at once is too slow to simulate for a default.
constexpr std::uint32_t most_for_spreading = 1024;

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
      if (!cluster_.library && stride > 1) {
        // The lines of an upper dimension run side by side, and may share an uplink.
        const Rate alone = reach.bandwidth;
        reach.bandwidth = std::min(alone, least_share(stride, size / 2 * stride));
        if (reach.bandwidth < alone && size * stride <= most_for_spreading) {
          const Rate spread = least_share(stride, stride, size - 1);
          const Rate in_a_ring = least_share(stride, stride);
          reach.spread_bandwidth = spread.count() / 3 > in_a_ring.count() / 2 ? spread : Rate();
        }
      } else if (!cluster_.library && size > layout_.dimensions.front().size) {
        // So may the hops of one ring through all dimensions.
        reach.bandwidth = std::min(reach.bandwidth, least_share(size, 1));
      }
      reach.reduces = all_lines_reduce(size, stride);
    } else if (last.links.size() > next.links.size()) {
      reach.wiring = Wiring::line;
    } else {
      reach.wiring = opposite.links.size() > next.links.size() ? Wiring::ring : Wiring::full;
    }
    reach.latency += cluster_.costs.message_latency;
    const Route first = route_to(1);
    reach.own_links =
        next.links.empty() || first.links.empty() || next.links.front() != first.links.front();
    return reach;
  }

  [[nodiscard]] std::uint32_t count_exits() const {
    std::set<DeviceId> exits;
    for (std::uint32_t gpu = 0; gpu < layout_.node_rings() && layout_.node_sizes.size() > 1;
         ++gpu) {
      const Route route = route_to(layout_.node_sizes.front() + gpu, gpu);
      if (!route.links.empty()) {
        const Link& link = cluster_.links[route.links.front().index()];
        exits.insert(cluster_.devices[link.to.index()].kind == DeviceKind::nic ? link.to
                                                                               : link.from);
      }
    }
    return std::max<std::uint32_t>(exits.size(), 1);
  }

  /// The bandwidths of the direct links among the first `size` indices.
  [[nodiscard]] std::vector<std::vector<Rate>> mesh(std::uint32_t size) const {
    std::vector bandwidths(size, std::vector<Rate>(size));
    for (std::uint32_t from = 0; from < size; ++from) {
      for (std::uint32_t to = 0; to < size; ++to) {
        if (const Route route = route_to(to, from); route.links.size() == 1) {
          bandwidths[from][to] = bandwidth_of(route);
        }
      }
    }
    return bandwidths;
  }

 private:
  [[nodiscard]] Rank rank_at(std::uint32_t index) const {
    return members_[layout_.member_at(index)];
  }

  /// What the slowest gets when the first `senders` indices each send at once, in equal parts, to
  /// `peers` others that lie `distance` apart.
  [[nodiscard]] Rate least_share(std::uint32_t senders, std::uint32_t distance,
                                 std::uint32_t peers = 1) const {
    constexpr std::uint32_t most_sampled = 256;
    std::map<LinkId, std::int64_t> users;
    Rate least = Rate::max();
    for (std::uint32_t from = 0; from < std::min(senders, most_sampled); ++from) {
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
    constexpr std::uint32_t most_searched = 16;
    const auto size = dimensions.front().size;
    topology.first_hop_is_direct = !prober.crosses_switch(prober.route_to(1));
    topology.exits = prober.count_exits();
    if (topology.dimensions.front().wiring != Wiring::switched && size <= most_searched) {
      topology.node_rings = search_rings(prober.mesh(size));
    }
  }
  return topology;
}

}  // namespace rankcast::collectives
