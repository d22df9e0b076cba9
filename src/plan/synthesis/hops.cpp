#include "plan/synthesis/hops.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "base/channel.h"
#include "cluster/adjacency.h"
#include "cluster/library_model.h"
#include "cluster/router.h"
#include "cluster/switched_paths.h"

namespace rankcast::synthesis {
namespace {

constexpr std::uint32_t ecmp_channels = 4;

/// Finds the ranks that a rank reaches without passing through another.
class PeerFinder {
 public:
  explicit PeerFinder(const Cluster& cluster)
      : cluster_(cluster),
        leaving_(cluster, Adjacency::Side::leaving),
        rank_of_(cluster.devices.size()),
        seen_by_(cluster.devices.size()) {
    for (std::size_t rank = 0; rank < cluster.gpus.size(); ++rank) {
      rank_of_[cluster.gpus[rank].device.index()] = Rank(rank);
    }
  }

  [[nodiscard]] const Adjacency& leaving() const { return leaving_; }
  [[nodiscard]] bool ends_at_rank(LinkId link) const {
    return rank_of_[cluster_.links[link.index()].to.index()].valid();
  }

  /// In the order of rank, counting on from `from`.
  std::vector<std::uint32_t> peers(std::uint32_t from, Density density) {
    constexpr std::size_t few = 16;
    const auto ranks = static_cast<std::uint32_t>(cluster_.gpus.size());
    const auto offset = [&](std::uint32_t rank) { return (rank + ranks - from) % ranks; };
    std::vector<std::uint32_t> chosen;
    for (auto& [distance, alike] : peers_by_distance(from)) {
      std::ranges::sort(alike, {}, offset);
      const bool all = density == Density::every_pair || alike.size() <= few || distance.first == 1;
      for (std::size_t i = 0; i < alike.size(); ++i) {
        if (all || std::has_single_bit(i + 1) || std::has_single_bit(alike.size() - i)) {
          chosen.push_back(alike[i]);
        }
      }
    }
    std::ranges::sort(chosen, {}, offset);
    return chosen;
  }

 private:
  /// By the number of links, and the first of them.
  using Groups = std::map<std::pair<std::uint32_t, LinkId>, std::vector<std::uint32_t>>;

  Groups peers_by_distance(std::uint32_t from) {
    struct Visit {
      DeviceId device;
      std::uint32_t depth;
      LinkId first;
    };
    Groups groups;
    std::vector<Visit> queue{{cluster_.gpus[from].device, 0, LinkId()}};
    seen_by_[queue.front().device.index()] = Rank(from);
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Visit visit = queue[next];
      for (const Arc& arc : leaving_.of(visit.device)) {
        if (std::exchange(seen_by_[arc.other.index()], Rank(from)) == Rank(from)) {
          continue;
        }
        const LinkId first = visit.first.valid() ? visit.first : arc.link;
        if (const Rank rank = rank_of_[arc.other.index()]; rank.valid()) {
          groups[{visit.depth + 1, first}].push_back(rank.index());
        } else {
          queue.push_back({arc.other, visit.depth + 1, first});
        }
      }
    }
    return groups;
  }

  const Cluster& cluster_;
  Adjacency leaving_;
  std::vector<Rank> rank_of_;
  std::vector<Rank> seen_by_;
};

}  // namespace

HopGraph::HopGraph(const Cluster& cluster, std::vector<Hop> hops)
    : cluster_(&cluster),
      hops_(std::move(hops)),
      leaving_(cluster.gpus.size()),
      entering_(cluster.gpus.size()),
      users_(cluster.links.size()) {
  for (std::uint32_t hop = 0; hop < size(); ++hop) {
    leaving_[hops_[hop].from].push_back(hop);
    entering_[hops_[hop].to].push_back(hop);
    for (const LinkId link : hops_[hop].links) {
      users_[link.index()].push_back(hop);
    }
  }
  for (Hop& hop : hops_) {
    hop.shared = hop.links;
    std::erase_if(hop.shared, [&](LinkId link) {
      return users(link).size() == 1 || cluster.links[link.index()].never_full;
    });
  }
}

HopGraph HopGraph::reversed() const {
  HopGraph graph = *this;
  std::swap(graph.leaving_, graph.entering_);
  for (Hop& hop : graph.hops_) {
    std::swap(hop.from, hop.to);
  }
  return graph;
}

Hop make_hop(const Cluster& cluster, std::uint32_t from, std::uint32_t to, std::uint32_t channel,
             std::vector<LinkId> links) {
  Hop hop{from, to, channel, Rate::max(), cluster.costs.message_latency, std::move(links)};
  if (cluster.library) {
    const ProtocolCosts& costs = cluster.library->simple;
    hop.latency +=
        cluster.gpus[from].node == cluster.gpus[to].node ? costs.node_hop : costs.network_hop;
  }
  for (const LinkId link : hop.links) {
    hop.bandwidth = std::min(hop.bandwidth, cluster.links[link.index()].bandwidth);
    hop.latency += cluster.links[link.index()].latency;
  }
  return hop;
}

std::vector<Hop> find_hops(const Cluster& cluster, Density density) {
  PeerFinder finder(cluster);
  Router router(cluster);
  Route route;
  std::vector<Hop> hops;
  const std::uint32_t channels = cluster.routing == Routing::ecmp ? ecmp_channels : 1;
  for (std::uint32_t from = 0; from < cluster.gpus.size(); ++from) {
    for (const std::uint32_t to : finder.peers(from, density)) {
      const auto first = std::ssize(hops);
      for (std::uint32_t channel = 0; channel < channels; ++channel) {
        router.unicast(GpuId(from), GpuId(to), channel, route);
        const auto stops =
            std::ranges::count_if(route.links, [&](LinkId l) { return finder.ends_at_rank(l); });
        if (stops == 1 && std::none_of(hops.begin() + first, hops.end(),
                                       [&](const Hop& hop) { return hop.links == route.links; })) {
          hops.push_back(make_hop(cluster, from, to, channel, route.links));
        }
      }
    }
  }
  return hops;
}

std::vector<Hop> find_pinned_hops(const Cluster& cluster, std::span<const Hop> usual) {
  std::set<std::vector<LinkId>> known;
  for (const Hop& hop : usual) {
    known.insert(hop.links);
  }
  PeerFinder finder(cluster);
  std::vector<Hop> hops;
  for (std::uint32_t from = 0; from < cluster.gpus.size(); ++from) {
    for (const std::uint32_t to : finder.peers(from, Density::every_pair)) {
      std::uint32_t route = 0;
      for (auto& links : switched_paths(cluster, finder.leaving(), cluster.gpus[from].device,
                                        cluster.gpus[to].device)) {
        ++route;
        if (!known.contains(links)) {
          hops.push_back(make_hop(cluster, from, to, pinned_channel(0, route), std::move(links)));
        }
      }
    }
  }
  return hops;
}

}  // namespace rankcast::synthesis
