#include <algorithm>

#include "plan/synthesis/packing.h"

namespace rankcast::synthesis {

std::optional<std::vector<Flow>> share_out_links(const RateGraph& graph, std::span<const Hop> hops,
                                                 std::uint32_t trees, Fraction rate) {
  MaxFlow network = network_of(graph);
  for (std::uint32_t edge = 0; edge < graph.edges.size(); ++edge) {
    network.capacity(edge) = rate.times_in(graph.edges[edge].bandwidth);
  }
  for (const std::uint32_t rank : graph.ranks) {
    network.supply(rank) = trees;
  }
  const Flow wanted = Flow{trees} * std::ssize(graph.ranks);

  std::vector<Flow> shares;
  shares.reserve(hops.size());
  for (const Hop& hop : hops) {
    Flow share = unlimited_flow;
    for (const LinkId link : hop.links) {
      share = std::min(share, network.capacity(link.index()));
    }
    if (share == 0) {
      shares.push_back(0);
      continue;
    }
    const RateGraph::Edge ends{graph.ranks[hop.from], graph.ranks[hop.to]};
    const std::uint32_t arc = network.add_arc(ends.from, ends.to, 0);
    const auto shift = [&](Flow amount) {
      network.capacity(arc) += amount;
      for (const LinkId link : hop.links) {
        network.capacity(link.index()) -= amount;
      }
    };
    const auto crosses = [&](const RateGraph::Edge& edge) {
      return !network.beside_sink(edge.from) && network.beside_sink(edge.to) ? 1 : 0;
    };
    shift(share);
    // A cut loses one unit for each time that the path crosses it more than the hop does.
    const auto give_back = [&](Flow shortfall) {
      int loss = -crosses(ends);
      for (const LinkId link : hop.links) {
        loss += crosses(graph.edges[link.index()]);
      }
      shift(-((shortfall + loss - 1) / loss));
      return network.capacity(arc) > 0;
    };
    if (hop.links.size() > 1) {
      satisfy_sinks(network, graph.ranks, wanted, give_back);
    }
    shares.push_back(network.capacity(arc));
  }

  for (std::uint32_t edge = 0; edge < graph.edges.size(); ++edge) {
    network.capacity(edge) = 0;
  }
  if (!satisfy_sinks(network, graph.ranks, wanted, [](Flow /*shortfall*/) { return false; })) {
    return std::nullopt;
  }
  return shares;
}

}  // namespace rankcast::synthesis
