#include "plan/synthesis/forest.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/channel.h"
#include "base/text.h"
#include "plan/synthesis/packing.h"
#include "plan/synthesis/streaming.h"
#include "plan/synthesis/timetable.h"

namespace rankcast::synthesis {
namespace {

/// The transfers up to which a rank is given more trees.
constexpr double forest_budget = 6e4;

/// The all-gather on a cluster's links, or on their reverse.
struct Direction {
  Direction(const Cluster& cluster, bool backwards)
      : reversed(backwards),
        links(rate_graph_of(cluster, backwards)),
        optimum(broadcast_rate(links)) {}

  bool reversed;
  RateGraph links;
  Fraction optimum;
};

/// The hops that carry trees, and how many each may hold.
struct Shares {
  std::vector<Hop> hops;
  std::vector<Flow> trees;
  Fraction rate;  ///< Of one tree.
};

/// The fewest trees that are optimal, if they are few; else the fewest that reach `enough` of
/// the optimum.
std::uint32_t choose_trees(std::span<const Direction> directions, std::uint32_t ranks,
                           double enough) {
  constexpr std::uint32_t few = 16;
  const auto most =
      static_cast<std::uint32_t>(std::clamp(forest_budget / ranks / ranks, 2.0, 128.0));
  std::uint32_t best = 1;
  double best_share = 0;
  for (std::uint32_t trees = 1; trees <= most && (trees <= few || best_share < enough); ++trees) {
    double share = 1;
    for (const Direction& direction : directions) {
      const Fraction rate = tree_rate(direction.links, trees, direction.optimum);
      share = std::min(share, rate.value() * trees / direction.optimum.value());
    }
    if (share > 1 - 1e-9) {
      return trees;
    }
    if (best_share < enough && share > best_share) {
      best = trees;
      best_share = share;
    }
  }
  return best;
}

/// Short routes and near ranks first, which keeps the connections few.
std::vector<Hop> in_order_of_preference(std::vector<Hop> hops, std::uint32_t ranks, bool reversed) {
  for (Hop& hop : hops) {
    if (reversed) {
      std::swap(hop.from, hop.to);
    }
  }
  std::ranges::stable_sort(hops, {}, [&](const Hop& hop) {
    return std::pair(hop.links.size(), (hop.to + ranks - hop.from) % ranks);
  });
  return hops;
}

/// Divides each link evenly among its hops. It is wasteful, but it always works.
Shares share_evenly(const Cluster& cluster, std::vector<Hop> hops, std::uint32_t trees) {
  const HopGraph graph(cluster, hops);
  RateGraph logical{graph.ranks(), std::vector<std::uint32_t>(graph.ranks())};
  std::iota(logical.ranks.begin(), logical.ranks.end(), 0);
  for (const Hop& hop : hops) {
    Rate rate = hop.bandwidth;
    for (const LinkId link : hop.links) {
      rate = std::min(rate, graph.capacity(link) / std::ssize(graph.users(link)));
    }
    logical.edges.push_back({hop.from, hop.to, std::max(rate, Rate(1))});
  }
  Shares shares{std::move(hops), {}, tree_rate(logical, trees, broadcast_rate(logical))};
  for (const RateGraph::Edge& edge : logical.edges) {
    shares.trees.push_back(shares.rate.times_in(edge.bandwidth));
  }
  return shares;
}

Shares remove_switches(const Problem& problem, const Direction& direction, std::uint32_t trees,
                       bool may_pin) {
  const Cluster& cluster = problem.cluster;
  const std::vector<Hop> found = find_hops(cluster, Density::every_pair);
  const std::vector<Hop> usual = in_order_of_preference(found, problem.ranks(), direction.reversed);
  std::vector<Hop> all;
  const Fraction best = tree_rate(direction.links, trees, direction.optimum);
  const auto attempt = [&](const std::vector<Hop>& hops, int percent) -> std::optional<Shares> {
    const Fraction rate{best.numerator * percent, best.denominator * 100};
    auto shares = share_out_links(direction.links, hops, trees, rate);
    return shares ? std::optional(Shares{hops, std::move(*shares), rate}) : std::nullopt;
  };
  // The router's own paths are worth a small loss, since every runtime can follow them.
  for (const int percent : {100, 98, 96, 93, 90, 85, 80, 70, 60, 50, 35, 20}) {
    problem.report(0, "removing switches");
    for (const int usual_percent : {percent, percent - 1}) {
      if (auto shares = attempt(usual, usual_percent)) {
        return std::move(*shares);
      }
    }
    if (may_pin && all.empty()) {
      all = usual;
      std::ranges::move(in_order_of_preference(find_pinned_hops(cluster, found), problem.ranks(),
                                               direction.reversed),
                        std::back_inserter(all));
    }
    if (auto shares = may_pin ? attempt(all, percent) : std::nullopt) {
      return std::move(*shares);
    }
  }
  return share_evenly(cluster, usual, trees);
}

PackedTrees pack_direction(const Problem& problem, const Direction& direction, std::uint32_t trees,
                           bool may_pin) {
  Shares shares = remove_switches(problem, direction, trees, may_pin);
  std::vector<Hop> hops;
  for (std::size_t hop = 0; hop < shares.hops.size(); ++hop) {
    if (shares.trees[hop] > 0) {
      hops.push_back(std::move(shares.hops[hop]));
    }
  }
  std::erase(shares.trees, 0);
  HopGraph graph(problem.cluster, std::move(hops));
  std::vector<TreeBatch> batches = pack_trees(problem, graph, shares.trees, trees);
  return {std::move(graph), std::move(batches), direction.reversed, trees, shares.rate.value()};
}

bool uses_pinned_hop(const PackedTrees& packed) {
  return std::ranges::any_of(packed.batches, [&](const TreeBatch& batch) {
    return std::ranges::any_of(batch.hops, [&](std::uint32_t hop) {
      return pinned_route(packed.graph[hop].channel) != 0;
    });
  });
}

Forest grow_forest(const Problem& problem, std::span<const Direction> directions,
                   std::uint32_t trees, bool may_pin) {
  std::vector<PackedTrees> packings;
  double optimal_seconds = 0;  // For a byte from each rank.
  double packed_seconds = 0;
  for (const Direction& direction : directions) {
    packings.push_back(pack_direction(problem, direction, trees, may_pin));
    optimal_seconds += 1 / direction.optimum.value();
    packed_seconds += 1 / (packings.back().tree_rate * trees);
  }
  return {stream_trees(problem, packings), problem.ranks() / optimal_seconds,
          problem.ranks() / packed_seconds, trees, std::ranges::any_of(packings, uses_pinned_hop)};
}

}  // namespace

bool forest_implements(Collective collective) {
  return collective == Collective::all_gather || collective == Collective::reduce_scatter ||
         collective == Collective::all_reduce;
}

Forest synthesize_forest(const Problem& problem, bool may_pin) {
  const std::uint32_t ranks = problem.ranks();
  if (ranks > most_forest_ranks) {
    refuse(problem.cluster.name,
           "packing trees for " + counted(ranks, "rank") + " would take hours",
           fmt::format("use --method greedy, or at most {} ranks", most_forest_ranks));
  }
  if (ranks == 1) {
    return {.time = offer_design(problem, {}, "forest")};
  }
  std::vector<Direction> directions;
  if (reduces(problem.collective)) {
    directions.emplace_back(problem.cluster, true);
  }
  if (spreads(problem.collective)) {
    directions.emplace_back(problem.cluster, false);
  }
  const double transfers_per_chunk = static_cast<double>(directions.size()) * ranks * (ranks - 1);
  check_transfers(problem, transfers_per_chunk * problem.chunks.value_or(1));
  const std::uint32_t trees =
      problem.chunks ? *problem.chunks : choose_trees(directions, ranks, 0.96);
  const Forest forest = grow_forest(problem, directions, trees, may_pin);
  // More trees come closer to the optimum but stream less well, so they are the second choice.
  const double algbw = static_cast<double>(problem.size.count()) / to_seconds(forest.time);
  if (problem.chunks || algbw > 0.93 * forest.optimal_algbw || algbw < 0.8 * forest.packed_algbw) {
    return forest;
  }
  const std::uint32_t more = choose_trees(directions, ranks, 0.99);
  const Forest finer = more == trees ? forest : grow_forest(problem, directions, more, may_pin);
  return finer.time < forest.time ? finer : forest;
}

}  // namespace rankcast::synthesis
