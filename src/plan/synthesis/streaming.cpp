#include "plan/synthesis/streaming.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "base/channel.h"
#include "cluster/router.h"
#include "plan/synthesis/ordering.h"
#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

/// The share of the time that filling and draining the trees may take.
constexpr double tolerated_loss = 0.03;
/// Chunks are not cut finer than this many transfers, or this many chunks for each rank.
constexpr double streaming_budget = 8e4;
constexpr std::uint32_t most_chunks_per_rank = 256;

constexpr double every_tree = 1e9;

struct StreamStyle {
  double most_connections;  ///< On one link.
  /// An all-reduce's two phases have connections of their own, so that neither waits for the other.
  bool separate_phases;
  /// If not zero, a rank has about this many connections each way, with equal loads.
  std::uint32_t of_rank = 0;
};

/// As (sender, receiver, channel).
using UsedChannels = std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>>;

/// The number of trees on each hop and on each link.
struct TreeLoads {
  explicit TreeLoads(const PackedTrees& packed)
      : on_hop(packed.graph.size()), on_link(packed.graph.cluster().links.size()) {
    for (const TreeBatch& batch : packed.batches) {
      for (const std::uint32_t hop : batch.hops) {
        on_hop[hop] += batch.count;
        for (const LinkId link : packed.graph[hop].links) {
          on_link[link.index()] += batch.count;
        }
      }
    }
  }

  std::vector<double> on_hop;
  std::vector<double> on_link;
};

/// Each hop as one or more connections, which the search treats as links of their own.
struct LaneBuilders {
  std::shared_ptr<const HopGraph> graph;
  std::vector<std::vector<std::uint32_t>> of_hop;
};

/// A link is shared equally among its connections, so a hop that needs more of a busy link than
/// its neighbours gets more connections: at most `most`.
std::uint32_t connections_for(const PackedTrees& packed, const TreeLoads& loads, std::uint32_t hop,
                              double most) {
  double wanted = most == every_tree ? loads.on_hop[hop] : 1;
  for (const LinkId link : packed.graph[hop].shared) {
    double lightest = loads.on_hop[hop];
    for (const std::uint32_t other : packed.graph.users(link)) {
      lightest = loads.on_hop[other] > 0 ? std::min(lightest, loads.on_hop[other]) : lightest;
    }
    const double total = loads.on_link[link.index()];
    if (total * packed.tree_rate > 0.8 * static_cast<double>(packed.graph.capacity(link).count())) {
      wanted = std::max(wanted, loads.on_hop[hop] / std::max(lightest, total / most));
    }
  }
  return static_cast<std::uint32_t>(std::lround(wanted));
}

/// Up to `count` unused channels on which the router follows the hop's path, or else its own.
std::vector<std::uint32_t> channels_for(const Hop& hop, bool reversed, std::uint32_t count,
                                        Router& router, UsedChannels& used) {
  constexpr std::uint32_t most_channels = 128;
  const auto [from, to] = reversed ? std::pair(hop.to, hop.from) : std::pair(hop.from, hop.to);
  std::vector<std::uint32_t> channels;
  Route route;
  for (std::uint32_t plain = 0; plain < most_channels && channels.size() < count; ++plain) {
    const std::uint32_t channel = pinned_channel(plain, pinned_route(hop.channel));
    router.unicast(GpuId(from), GpuId(to), channel, route);
    if (route.links == hop.links && used.emplace(from, to, channel).second) {
      channels.push_back(channel);
    }
  }
  return channels.empty() ? std::vector{hop.channel} : channels;
}

/// The most trees that enter or leave a rank.
double busiest_rank(const HopGraph& graph, const TreeLoads& loads) {
  std::vector<double> trees(2 * std::size_t{graph.ranks()});
  for (std::uint32_t hop = 0; hop < graph.size(); ++hop) {
    trees[graph[hop].from] += loads.on_hop[hop];
    trees[graph.ranks() + graph[hop].to] += loads.on_hop[hop];
  }
  return std::ranges::max(trees);
}

LaneBuilders make_builders(const PackedTrees& packed, const StreamStyle& style,
                           UsedChannels& used) {
  const HopGraph& graph = packed.graph;
  const TreeLoads loads(packed);
  const double connections_of_tree = style.of_rank / busiest_rank(graph, loads);
  Router router(graph.cluster());
  std::vector<Hop> hops;
  std::vector<std::vector<std::uint32_t>> of_hop(graph.size());
  for (std::uint32_t i = 0; i < graph.size(); ++i) {
    if (loads.on_hop[i] == 0) {
      continue;
    }
    const Hop& hop = graph[i];
    auto rate = static_cast<double>(hop.bandwidth.count());
    for (const LinkId link : hop.links) {
      rate = std::min(rate, static_cast<double>(graph.capacity(link).count()) * loads.on_hop[i] /
                                loads.on_link[link.index()]);
    }
    const std::uint32_t wanted =
        style.of_rank > 0
            ? static_cast<std::uint32_t>(std::ceil(loads.on_hop[i] * connections_of_tree))
            : connections_for(packed, loads, i, style.most_connections);
    const auto channels = channels_for(hop, packed.reversed, wanted, router, used);
    const Rate each(std::llround(std::ceil(rate / static_cast<double>(channels.size()))));
    for (const std::uint32_t channel : channels) {
      of_hop[i].push_back(hops.size());
      hops.push_back({hop.from, hop.to, channel, each, hop.latency});
    }
  }
  return {std::make_shared<HopGraph>(graph.cluster(), std::move(hops)), std::move(of_hop)};
}

/// Cuts each tree's data into `pieces` chunks, and orders their transfers.
Timetable order_trees(const Problem& problem, const PackedTrees& packed,
                      const LaneBuilders& builders, std::uint32_t pieces) {
  const Bytes bytes =
      Tiling(problem.size, std::int64_t{packed.trees} * pieces * problem.ranks()).bytes;
  const double ideal = static_cast<double>(bytes.count()) * pieces / packed.tree_rate * 1e12;
  std::vector<ChunkRoute> routes;
  std::vector<std::size_t> dealt(builders.of_hop.size());
  for (const TreeBatch& batch : packed.batches) {
    const std::uint32_t count = batch.count * pieces;
    for (std::uint32_t piece = 0; piece < count; ++piece) {
      // Batches that advance side by side keep every link fed.
      routes.push_back({static_cast<std::uint32_t>(routes.size()), batch.hops,
                        round_to_time(ideal * (piece + 0.5) / count)});
      for (std::uint32_t& hop : routes.back().hops) {
        hop = builders.of_hop[hop][dealt[hop]++ % builders.of_hop[hop].size()];
      }
    }
  }
  return order_routes(builders.graph, routes, bytes, {});
}

double ideal_seconds(const Problem& problem, std::span<const PackedTrees> phases) {
  double seconds = 0;
  for (const PackedTrees& packed : phases) {
    seconds += static_cast<double>(problem.size.count()) / problem.ranks() / packed.trees /
               packed.tree_rate;
  }
  return seconds;
}

/// A tree moves a chunk at a time, so finer chunks fill it sooner, until latency takes over.
Design best_streaming(const Problem& problem, std::span<const PackedTrees> phases,
                      std::span<const LaneBuilders> builders, bool may_cut) {
  const std::uint32_t trees = phases.front().trees;
  const auto design_with = [&](std::uint32_t pieces) {
    Design design{trees * pieces};
    for (std::size_t i = 0; i < phases.size(); ++i) {
      (phases[i].reversed ? design.reduction : design.spreading) =
          order_trees(problem, phases[i], builders[i], pieces);
    }
    return design;
  };
  const double most_pieces =
      std::min<double>(most_chunks_per_rank, streaming_budget / problem.ranks() / problem.ranks()) /
      trees;
  Design best = design_with(1);
  for (double pieces = 1; may_cut && pieces * 2 <= most_pieces;) {
    const double loss = to_seconds(best.estimate(problem)) / ideal_seconds(problem, phases) - 1;
    if (loss <= tolerated_loss) {
      break;
    }
    pieces =
        std::floor(std::min(most_pieces, pieces * std::clamp(loss / tolerated_loss, 2.0, 4.0)));
    Design finer = design_with(static_cast<std::uint32_t>(pieces));
    if (finer.estimate(problem) > best.estimate(problem)) {
      break;
    }
    best = std::move(finer);
  }
  return best;
}

}  // namespace

Time stream_trees(const Problem& problem, std::span<const PackedTrees> phases) {
  constexpr double near_enough = 1.06;
  constexpr double most_connections_per_rank = 100;
  std::vector<StreamStyle> styles{{12, false}, {12, true}, {every_tree, true}, {1, false}};
  if (const std::uint32_t blocks = problem.most_blocks; blocks > 0) {
    // A connection takes a block at each end, and the busiest block sets the pace. Rounding up
    // needs some room.
    styles = {{1, false}, {1, false, blocks * 3 / 8}, {1, false, blocks * 3 / 16}};
  }
  std::set<std::size_t> tried;
  Time best = Time::max();
  for (const StreamStyle& style : styles) {
    std::vector<LaneBuilders> builders;
    UsedChannels used;
    for (const PackedTrees& packed : phases) {
      UsedChannels own = style.separate_phases ? used : UsedChannels();
      builders.push_back(make_builders(packed, style, own));
      used.merge(own);
    }
    const bool is_first = tried.empty();
    if (!tried.insert(used.size()).second ||
        (!is_first &&
         static_cast<double>(used.size()) > most_connections_per_rank * problem.ranks())) {
      continue;
    }
    // With a connection for each tree on each hop, the tiles alone keep the trees full.
    const Design design =
        best_streaming(problem, phases, builders, style.most_connections != every_tree);
    best = std::min(best, offer_design(problem, design, "forest"));
    if (to_seconds(best) <= near_enough * ideal_seconds(problem, phases)) {
      break;
    }
  }
  return best;
}

}  // namespace rankcast::synthesis
