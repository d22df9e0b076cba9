#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cluster/cluster.h"
#include "plan/synthesis/max_flow.h"

namespace rankcast::synthesis {

/// An exact rate in bytes per second.
struct Fraction {
  Flow numerator = 0;
  Flow denominator = 1;

  [[nodiscard]] double value() const {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
  }
  /// How many times it fits into a bandwidth.
  [[nodiscard]] Flow times_in(Rate rate) const { return rate.count() * denominator / numerator; }
  friend bool operator<(Fraction a, Fraction b) {
    return a.numerator * b.denominator < b.numerator * a.denominator;
  }
};

/// Links between numbered nodes, some of which are ranks.
struct RateGraph {
  struct Edge {
    std::uint32_t from;
    std::uint32_t to;
    Rate bandwidth;
  };

  std::uint32_t nodes = 0;
  std::vector<std::uint32_t> ranks;
  std::vector<Edge> edges;
};

/// The nodes are the devices, and the edges the links.
RateGraph rate_graph_of(const Cluster& cluster, bool reversed);
/// Has an arc of no capacity for each edge.
MaxFlow network_of(const RateGraph& graph);

/// Tests whether `wanted` can flow from the supplies to each of `sinks`, one at a time. After a
/// failure, `mend(shortfall)` must change the network so that the sinks before stay satisfied, or
/// return false to give up.
template <typename Mend>
bool satisfy_sinks(MaxFlow& network, std::span<const std::uint32_t> sinks, const Flow& wanted,
                   const Mend& mend) {
  network.reset();
  // No cut behind a satisfied sink is too small, so it can serve the later ones as a supply.
  for (std::size_t done = 0; done < sinks.size();) {
    const Flow shortfall = wanted - network.fill(sinks[done], wanted);
    if (shortfall == 0) {
      network.flood(sinks[done++]);
      continue;
    }
    if (!mend(shortfall)) {
      return false;
    }
    network.reset();
    for (const std::uint32_t sink : sinks.first(done)) {
      network.flood(sink);
    }
  }
  return true;
}

/// The highest rate at which every rank can broadcast at once, or else `root` alone: the least
/// capacity out of a set of nodes that misses a rank, for each sender inside. It needs two ranks.
Fraction broadcast_rate(const RateGraph& graph, std::optional<std::uint32_t> root = {});

/// The highest rate of one tree, when every rank has `trees` of them and an edge holds a whole
/// number. `optimum` is broadcast_rate(graph).
Fraction tree_rate(const RateGraph& graph, std::uint32_t trees, Fraction optimum);

}  // namespace rankcast::synthesis
