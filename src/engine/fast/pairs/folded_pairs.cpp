#include "engine/fast/pairs/folded_pairs.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "cluster/builder.h"

namespace rankcast::engine {
namespace {

/// Nothing if a weight would overflow.
std::optional<WeightedRoute> weighted_route_of(const Route& route, std::int64_t pairs,
                                               const PairClasses& classes) {
  std::vector<std::pair<LinkId, std::int64_t>> uses;  // Of all pairs, on all links of a class.
  for (const LinkId link : route.links) {
    const LinkId twin = classes.class_of(link).twin;
    const auto known = std::ranges::find(uses, twin, &std::pair<LinkId, std::int64_t>::first);
    (known == uses.end() ? uses.emplace_back(twin, 0) : *known).second += pairs;
  }
  WeightedRoute weighted{{.latency = route.latency}};
  for (const auto& [twin, count] : uses) {
    const std::int64_t weight = count / classes.class_of(twin).size;
    if (weight > std::numeric_limits<std::uint32_t>::max()) {
      return std::nullopt;
    }
    weighted.route.links.push_back(twin);
    weighted.weights.push_back(static_cast<std::uint32_t>(weight));
  }
  return weighted;
}

/// For a network that queues at each hop. Nothing unless each link of a class has one such hop.
std::optional<WeightedRoute> route_over_twins(const Route& route, std::int64_t pairs,
                                              const PairClasses& classes) {
  WeightedRoute over_twins{route};
  for (LinkId& link : over_twins.route.links) {
    const PairClasses::LinkClass link_class = classes.class_of(link);
    if (link_class.size != pairs) {
      return std::nullopt;
    }
    link = link_class.twin;
  }
  return over_twins;
}

/// Outside a grid, such a route depends on the places of its ends in their nodes.
bool is_forwarded_by_a_gpu(const Route& route, const Cluster& cluster) {
  return cluster.grid.empty() && std::ranges::count_if(route.links, [&](LinkId link) {
                                   return is_gpu(cluster, cluster.links[link.index()].to);
                                 }) > 1;
}

}  // namespace

const WeightedRoute* FoldedPairs::route_of(const plan::Quotient::Pair& pair, Context& context) {
  std::optional<WeightedRoute>& route = routes_[&pair - classes_.pairs.data()];
  if (!route) {
    context.router.unicast(gpus_[pair.ends.first], gpus_[pair.ends.second], 0, scratch_);
    context.worked(1);
    if (!scratch_.drawn && !(shifts_nodes_ && is_forwarded_by_a_gpu(scratch_, context.cluster))) {
      route = context.rules().capabilities().stores_and_forwards
                  ? route_over_twins(scratch_, pair.size, classes_)
                  : weighted_route_of(scratch_, pair.size, classes_);
    }
  }
  return route ? &*route : nullptr;
}

std::shared_ptr<const RoutedSchedule> FoldedPairs::fold(const plan::Outline& outline,
                                                        Context& context) {
  const auto has_route = [&](const auto& pair) { return route_of(pair, context) != nullptr; };
  if (outline.symmetry().is_total && !std::ranges::all_of(classes_.pairs, has_route)) {
    return nullptr;
  }
  std::vector<std::int64_t> class_sizes(classes_.members.size());
  for (const std::uint32_t member_class : classes_.class_of_member) {
    ++class_sizes[member_class];
  }
  RoutedSchedule routed{std::make_shared<const plan::Schedule>(outline.of_classes(classes_))};
  for (const plan::Path& path : routed.schedule->paths) {
    const plan::Quotient::Pair& pair = *classes_.find({path.from, path.to});
    if (!has_route(pair)) {
      return nullptr;
    }
    routed.routes.push_back(*route_of(pair, context));
    // A connection has a counter of its own, but a semaphore counts the signals of all peers.
    if (outline.plan().collective == Collective::barrier) {
      routed.arrival_units.push_back(pair.size / class_sizes[classes_.class_of_member[path.to]]);
    }
  }
  return std::make_shared<const RoutedSchedule>(std::move(routed));
}

}  // namespace rankcast::engine
