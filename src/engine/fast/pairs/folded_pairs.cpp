#include "engine/fast/pairs/folded_pairs.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "plan/all_pairs.h"

namespace rankcast::engine {
namespace {

/// Nothing if a weight would overflow.
std::optional<WeightedRoute> weighted_route_of(const Route& route, std::int64_t pairs,
                                               const PairClasses& classes) {
  std::map<LinkId, std::int64_t> uses;  // Of all pairs, on all links of a class.
  for (const LinkId link : route.links) {
    uses[classes.class_of(link).twin] += pairs;
  }
  WeightedRoute weighted{{.latency = route.latency}};
  for (const auto [twin, count] : uses) {
    const std::int64_t weight = count / classes.class_of(twin).size;
    if (weight > std::numeric_limits<std::uint32_t>::max()) {
      return std::nullopt;
    }
    weighted.route.links.push_back(twin);
    weighted.weights.push_back(static_cast<std::uint32_t>(weight));
  }
  return weighted;
}

bool prices_all_pairs_alike(const plan::Schedule& pattern) {
  const auto price_of = [&](const plan::Op& op) {
    const plan::Path& path = pattern.paths[op.target];
    return std::tuple(op.amount, path.extra_latency, path.rate_limit);
  };
  for (std::size_t op = 0; op < pattern.ops.size(); ++op) {
    if (pattern.ops[op].kind == plan::OpKind::transfer) {
      if (price_of(pattern.ops[op]) != price_of(pattern.ops[op + 1])) {
        return false;
      }
      ++op;
    }
  }
  return true;
}

/// The symmetries keep the cluster's nodes together, unless it is a grid.
bool has_the_clusters_nodes(const plan::Schedule& pattern, const Group& group,
                            const Cluster& cluster) {
  const auto node_of = [&](std::uint32_t member) {
    return cluster.gpu(cluster.gpu_of(group.members[member])).node;
  };
  std::vector<std::uint32_t> nodes;
  for (const std::vector<std::uint32_t>& set : pattern.member_sets) {
    nodes.push_back(node_of(set.front()));
    if (std::ranges::count(set, nodes.back(), node_of) != std::ssize(set)) {
      return false;
    }
  }
  std::ranges::sort(nodes);
  return std::ranges::adjacent_find(nodes) == nodes.end();
}

}  // namespace

std::optional<FoldedPairs> fold_pairs(const Group& group, PairClassifier& classifier,
                                      Context& context) {
  constexpr std::size_t most_classes = 1 << 21;
  std::vector<GpuId> gpus;
  gpus.reserve(group.members.size());
  for (const Rank rank : group.members) {
    gpus.push_back(context.cluster.gpu_of(rank));
  }
  std::optional<PairClasses> classes =
      classifier.classify(gpus, std::min(most_classes, gpus.size() * gpus.size() / 2));
  if (!classes) {
    return std::nullopt;
  }
  FoldedPairs folded{std::move(*classes)};
  Route route;
  for (const PairClasses::Pair& pair : folded.classes.pairs) {
    context.router.unicast(gpus[pair.from], gpus[pair.to], 0, route);
    context.worked(1);
    std::optional<WeightedRoute> weighted = weighted_route_of(route, pair.size, folded.classes);
    if (route.drawn || !weighted) {
      return std::nullopt;
    }
    folded.routes.push_back(std::move(*weighted));
  }
  return folded;
}

std::shared_ptr<const RoutedSchedule> fold_pattern(const plan::Schedule& pattern,
                                                   const FoldedPairs& pairs, const Group& group,
                                                   const Cluster& cluster) {
  if (!prices_all_pairs_alike(pattern) && !has_the_clusters_nodes(pattern, group, cluster)) {
    return nullptr;
  }
  const PairClasses& classes = pairs.classes;
  const std::vector<std::uint32_t> node_of = plan::nodes_in_pattern(pattern);
  // A path's channel names its class of pairs.
  std::vector<std::vector<plan::PatternPeer>> peers(classes.member_class_sizes.size());
  for (std::uint32_t index = 0; index < classes.pairs.size(); ++index) {
    const auto [from, to, size] = classes.pairs[index];
    peers[classes.class_of_member[from]].push_back(
        {classes.class_of_member[to], node_of[from] == node_of[to], index});
  }
  RoutedSchedule routed{std::make_shared<const plan::Schedule>(
      plan::write_out(pattern, static_cast<std::uint32_t>(peers.size()),
                      [&](std::uint32_t member, auto& list) { list = peers[member]; }))};
  for (const plan::Path& path : routed.schedule->paths) {
    const std::int64_t size = classes.pairs[path.channel].size;
    routed.routes.push_back(pairs.routes[path.channel]);
    routed.sent_units.push_back(size / classes.member_class_sizes[path.from]);
    routed.arrival_units.push_back(size / classes.member_class_sizes[path.to]);
  }
  return std::make_shared<const RoutedSchedule>(std::move(routed));
}

}  // namespace rankcast::engine
