#include "plan/synthesis/cuts.h"

#include <algorithm>

namespace rankcast::synthesis {
namespace {

/// The bandwidths of the edges that cross the network's latest minimum cut.
std::vector<Rate> crossing_cut(const RateGraph& graph, const MaxFlow& network) {
  std::vector<Rate> rates;
  for (const RateGraph::Edge& edge : graph.edges) {
    if (!network.beside_sink(edge.from) && network.beside_sink(edge.to)) {
      rates.push_back(edge.bandwidth);
    }
  }
  return rates;
}

Flow senders_behind_cut(std::span<const std::uint32_t> senders, const MaxFlow& network) {
  return std::ranges::count_if(senders, [&](std::uint32_t n) { return !network.beside_sink(n); });
}

}  // namespace

RateGraph rate_graph_of(const Cluster& cluster, bool reversed) {
  RateGraph graph{.nodes = static_cast<std::uint32_t>(cluster.devices.size())};
  for (const Gpu& gpu : cluster.gpus) {
    graph.ranks.push_back(gpu.device.index());
  }
  for (const Link& link : cluster.links) {
    graph.edges.push_back({(reversed ? link.to : link.from).index(),
                           (reversed ? link.from : link.to).index(), link.bandwidth});
  }
  return graph;
}

MaxFlow network_of(const RateGraph& graph) {
  MaxFlow network(graph.nodes);
  for (const RateGraph::Edge& edge : graph.edges) {
    network.add_arc(edge.from, edge.to, 0);
  }
  return network;
}

Fraction broadcast_rate(const RateGraph& graph, std::optional<std::uint32_t> root) {
  const auto senders = root ? std::span(graph.ranks).subspan(*root, 1) : std::span(graph.ranks);
  MaxFlow network = network_of(graph);
  Fraction rate;
  Flow wanted = 0;
  const auto try_rate = [&](Fraction next) {
    rate = next;
    wanted = rate.numerator * std::ssize(senders);
    for (std::uint32_t edge = 0; edge < graph.edges.size(); ++edge) {
      network.capacity(edge) = graph.edges[edge].bandwidth.count() * rate.denominator;
    }
    for (const std::uint32_t sender : senders) {
      network.supply(sender) = rate.numerator;
    }
    return true;
  };
  Fraction too_high{1};
  for (const RateGraph::Edge& edge : graph.edges) {
    too_high.numerator += edge.bandwidth.count();
  }
  try_rate(too_high);
  // Each cut that is too small gives the next, lower rate, so the last one is exact.
  satisfy_sinks(network, graph.ranks, wanted, [&](Flow /*shortfall*/) {
    Fraction next{0, senders_behind_cut(senders, network)};
    for (const Rate crossing : crossing_cut(graph, network)) {
      next.numerator += crossing.count();
    }
    return try_rate(next);
  });
  return rate;
}

Fraction tree_rate(const RateGraph& graph, std::uint32_t trees, Fraction optimum) {
  MaxFlow network = network_of(graph);
  Fraction rate{optimum.numerator, optimum.denominator * trees};
  const auto set_capacities = [&] {
    for (std::uint32_t edge = 0; edge < graph.edges.size(); ++edge) {
      network.capacity(edge) = rate.times_in(graph.edges[edge].bandwidth);
    }
    return true;
  };
  for (const std::uint32_t rank : graph.ranks) {
    network.supply(rank) = trees;
  }
  set_capacities();
  satisfy_sinks(network, graph.ranks, Flow{trees} * std::ssize(graph.ranks), [&](Flow /*short*/) {
    // Lower the rate until an edge of the cut holds one more tree, as often as the cut needs.
    const std::vector<Rate> crossing = crossing_cut(graph, network);
    const Flow needed = trees * senders_behind_cut(graph.ranks, network);
    for (;;) {
      Flow held = 0;
      Fraction next;
      for (const Rate bandwidth : crossing) {
        held += rate.times_in(bandwidth);
        next = std::max(next, Fraction{bandwidth.count(), rate.times_in(bandwidth) + 1});
      }
      if (held >= needed) {
        return set_capacities();
      }
      rate = next;
    }
  });
  return rate;
}

}  // namespace rankcast::synthesis
