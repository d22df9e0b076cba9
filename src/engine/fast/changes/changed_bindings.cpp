// Keeps what Bindings remembers true when links change.

#include <algorithm>
#include <utility>

#include "engine/fast/bindings.h"

namespace rankcast::engine {
namespace {

/// Moves entries to where no look-up finds them. Running collectives still point into them.
template <typename Map, typename Predicate>
void retire_if(Map& map, std::vector<typename Map::node_type>& retired, const Predicate& goes) {
  for (auto entry = map.begin(); entry != map.end();) {
    if (const auto current = entry++; goes(current->second)) {
      retired.push_back(map.extract(current));
    }
  }
}

}  // namespace

void Bindings::watch_if_varying(Binding& binding, std::span<const LinkId> links) {
  const ChangingCluster& cluster = context_.changes.cluster;
  std::ranges::copy_if(links, std::back_inserter(binding.changing_links), [&](LinkId link) {
    return context_.cluster.links[link.index()].history != 0;
  });
  // Any route may be a detour while a link is withdrawn.
  if (cluster.has_withdrawn_link() || !binding.changing_links.empty()) {
    binding.varies = true;
    binding.is_unpredictable = cluster.has_failed_link(links);
    varying_.push_back(&binding);
  }
}

void Bindings::watch_if_varying(Binding& binding, const Group& group) {
  std::vector<LinkId> links;
  links.reserve(binding.routes->links.size());
  for (const auto [link, number] : binding.routes->links) {
    links.push_back(link);
  }
  watch_if_varying(binding, links);
  binding.routes->varies = binding.routes->varies || binding.varies;
  if (binding.varies) {
    renew(binding);
  }
  if (context_.changes.cluster.has_withdrawn_link()) {
    first_route_of(binding, group, context_);  // Later, other links may be withdrawn.
  }
}

/// Gives the binding the present bandwidths of its links.
void Bindings::renew(Binding& binding) {
  GroupRoutes& routes = *binding.routes;
  const auto bandwidth_of = [&](LinkId link) {
    return context_.cluster.links[link.index()].bandwidth;
  };
  if (std::ranges::any_of(routes.links, [&](GroupRoutes::NumberedLink link) {
        return routes.shape->links[link.number].bandwidth != bandwidth_of(link.link);
      })) {
    Shape shape = *routes.shape;
    for (const auto [link, number] : routes.links) {
      shape.links[number].bandwidth = bandwidth_of(link);
    }
    for (std::size_t path = 0; path < shape.paths.size(); ++path) {
      const std::span<const Shape::Hop> contended = shape.contended_hops_of(path);
      Rate& bottleneck = shape.paths[path].bottleneck = Rate::max();
      for (const Shape::Hop hop : contended.empty() ? shape.hops_of(path) : contended) {
        bottleneck = std::min(bottleneck, shape.links[hop.link].bandwidth);
      }
    }
    routes.shape = &*shapes_.insert(std::move(shape)).first;
  }
  const ScheduleFacts& facts = *binding.timing->facts;
  binding.timing =
      &timings_.try_emplace({&facts, routes.shape}, facts, *routes.shape).first->second;
  // A folded schedule may bring the times that it had before any change.
  if (facts.routed && !std::exchange(binding.timing->is_of_varying_links, true)) {
    binding.timing->ending.reset();
  }
  binding.is_unpredictable = std::ranges::any_of(
      routes.shape->links, [](const Shape::LinkShape& link) { return link.bandwidth == Rate(); });
}

void Bindings::follow_change(bool routes_change) {
  std::set<const Binding*> retired;
  std::erase_if(varying_, [&](Binding* binding) {
    // An outline's classes rest on which links are equally fast.
    if (!routes_change && binding->folded == nullptr) {
      renew(*binding);
      return false;
    }
    binding->is_unpredictable = true;
    retired.insert(binding);
    return true;
  });
  for (auto entry = by_key_.begin(); !retired.empty() && entry != by_key_.end();) {
    entry = retired.contains(entry->second) ? by_key_.erase(entry) : std::next(entry);
  }
  if (routes_change) {
    retire_if(group_routes_, retired_routes_, [](const GroupRoutes& one) { return one.varies; });
  }
  retire_if(folded_pairs_, retired_pairs_, [](const auto&) { return true; });
  twin_parts_.reset();
}

}  // namespace rankcast::engine
