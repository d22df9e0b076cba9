#include "plan/synthesis/bounds.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "cluster/adjacency.h"
#include "plan/synthesis/cuts.h"

namespace rankcast::synthesis {
namespace {

/// The shortest distance from one rank to every rank, along the links or against them.
template <typename Length>
std::vector<std::int64_t> distances_to_ranks(const Cluster& cluster, const Adjacency& adjacency,
                                             std::uint32_t from, const Length& length) {
  using Entry = std::pair<std::int64_t, DeviceId>;
  std::vector<std::int64_t> distances(cluster.devices.size(), time_limit.count());
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const DeviceId start = cluster.gpus[from].device;
  queue.emplace(distances[start.index()] = 0, start);
  while (!queue.empty()) {
    const auto [distance, device] = queue.top();
    queue.pop();
    for (const Arc& arc : adjacency.of(device)) {
      const std::int64_t further = distance + length(cluster.links[arc.link.index()]);
      if (further < distances[arc.other.index()]) {
        queue.emplace(distances[arc.other.index()] = further, arc.other);
      }
    }
  }
  std::vector<std::int64_t> of_ranks;
  of_ranks.reserve(cluster.gpus.size());
  for (const Gpu& gpu : cluster.gpus) {
    of_ranks.push_back(distances[gpu.device.index()]);
  }
  return of_ranks;
}

/// Data must get from the root, or from any rank, to the rank farthest from it.
Time latency_bound(const Problem& problem) {
  const bool inwards = problem.collective == Collective::reduce;
  const Adjacency adjacency(problem.cluster,
                            inwards ? Adjacency::Side::entering : Adjacency::Side::leaving);
  return Time(std::ranges::max(distances_to_ranks(
      problem.cluster, adjacency, problem.root, [](const Link& l) { return l.latency.count(); })));
}

/// Seconds for each byte that every rank sends to every other.
double exchange_bound(const Problem& problem) {
  const std::uint32_t ranks = problem.ranks();
  const RateGraph graph = rate_graph_of(problem.cluster, false);
  MaxFlow network = network_of(graph);
  double capacity = 0;
  for (std::uint32_t edge = 0; edge < graph.edges.size(); ++edge) {
    network.capacity(edge) = graph.edges[edge].bandwidth.count();
    capacity += static_cast<double>(graph.edges[edge].bandwidth.count());
  }

  // Every byte occupies at least the links of its shortest path.
  const Adjacency leaving(problem.cluster, Adjacency::Side::leaving);
  double crossings = 0;
  for (std::uint32_t from = 0; from < ranks; ++from) {
    for (const auto hops : distances_to_ranks(problem.cluster, leaving, from,
                                              [](const Link& /*link*/) { return 1; })) {
      crossings += static_cast<double>(hops);
    }
  }
  double bound = crossings / capacity;

  const auto try_cut = [&](const auto& inside) {
    for (const bool outwards : {true, false}) {
      MaxFlow trial = network;
      const std::uint32_t sink = trial.add_node();
      std::uint32_t senders = 0;
      for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        if (inside(rank) == outwards) {
          trial.supply(graph.ranks[rank]) = unlimited_flow;
          ++senders;
        } else {
          trial.add_arc(graph.ranks[rank], sink, unlimited_flow);
        }
      }
      trial.reset();
      const auto pairs = static_cast<double>(senders) * (ranks - senders);
      bound = std::max(
          bound, pairs / std::max(1.0, static_cast<double>(trial.fill(sink, unlimited_flow))));
    }
  };
  for (std::uint32_t size = 1; size <= ranks; ++size) {
    try_cut([&](std::uint32_t rank) { return rank == size - 1; });
    try_cut([&](std::uint32_t rank) { return rank < size; });
  }
  std::uint32_t stride = 1;
  for (const std::uint32_t size : problem.cluster.dimensions) {
    try_cut([&](std::uint32_t rank) { return rank / stride % size < size / 2; });
    stride *= size;
  }
  return bound;
}

/// Seconds for each byte. Every sum needs every cut crossed in both directions, and without the
/// help of a switch it takes 2 (n - 1) messages among n ranks.
double all_reduce_bound(const Problem& problem) {
  const Cluster& cluster = problem.cluster;
  const double bound = 1 / std::min(broadcast_rate(rate_graph_of(cluster, false), 0).value(),
                                    broadcast_rate(rate_graph_of(cluster, true), 0).value());
  if (std::ranges::any_of(cluster.devices, &Device::reduces)) {
    return bound;
  }
  double sending = 0;
  for (const Link& link : cluster.links) {
    const bool from_gpu = cluster.devices[link.from.index()].kind == DeviceKind::gpu;
    sending += from_gpu ? static_cast<double>(link.bandwidth.count()) : 0;
  }
  return std::max(bound, 2.0 * (problem.ranks() - 1) / sending);
}

double seconds_per_byte(const Problem& problem) {
  if (problem.collective == Collective::alltoall) {
    return exchange_bound(problem) / problem.ranks();
  }
  if (problem.collective == Collective::all_reduce) {
    return all_reduce_bound(problem);
  }
  const bool inwards =
      problem.collective == Collective::reduce || problem.collective == Collective::reduce_scatter;
  const auto root = has_root(problem.collective) ? std::optional(problem.root) : std::nullopt;
  return 1 / broadcast_rate(rate_graph_of(problem.cluster, inwards), root).value() /
         problem.shards();
}

}  // namespace

Time lower_bound(const Problem& problem) {
  if (problem.ranks() < 2 || problem.size == Bytes()) {
    return {};
  }
  const double moving =
      seconds_per_byte(problem) * static_cast<double>(problem.size.count()) * 1e12;
  // The last byte over the tightest cut has still to arrive. The margin covers rounding.
  const Time last_link = std::ranges::min(problem.cluster.links, {}, &Link::latency).latency;
  return std::max(round_to_time(moving * (1 - 1e-12) - 0.5) + last_link, latency_bound(problem));
}

}  // namespace rankcast::synthesis
