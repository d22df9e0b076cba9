#include "engine/fast/bindings.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace rankcast::engine {
namespace {

/// All of a path that its route depends on.
auto ends_of(const plan::Path& path) {
  return std::tie(path.kind, path.from, path.to, path.channel);
}

bool same_paths(const plan::Schedule& a, const plan::Schedule& b) {
  return std::ranges::equal(a.paths, b.paths, {}, ends_of, ends_of) &&
         a.member_sets == b.member_sets;
}

std::vector<std::uint32_t> rank_order_of(const Group& group) {
  std::vector<std::uint32_t> order(group.members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t member) { return group.members[member]; });
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    places[order[place]] = place;
  }
  return places;
}

/// Adds the route of a path to `table`. `route` is scratch space.
RouteId add_route(Context& context, const Group& group, const ScheduleFacts& facts,
                  std::size_t path, Route& route, RouteTable& table) {
  context.worked(1);
  if (facts.routed) {
    return table.add(facts.routed->routes[path].route, facts.routed->routes[path].weights);
  }
  route_path(context.router, context.cluster, group, *facts.schedule, facts.schedule->paths[path],
             route);
  context.changes.cluster.avoid_withdrawn(route, facts.schedule->paths[path].channel);
  return table.add(route);
}

std::vector<LinkId> contended_links_of(const GroupRoutes& routes) {
  std::vector<bool> is_contended(routes.links.size());
  for (std::size_t path = 0; path < routes.shape->paths.size(); ++path) {
    for (const Shape::Hop hop : routes.shape->contended_hops_of(path)) {
      is_contended[hop.link] = true;
    }
  }
  std::vector<LinkId> links;
  for (const auto [link, number] : routes.links) {
    if (is_contended[number]) {
      links.push_back(link);
    }
  }
  return links;
}

std::vector<LinkLoad> loads_of(const TimingCache& timing, const GroupRoutes& routes) {
  std::vector<LinkLoad> loads;
  loads.reserve(routes.links.size());
  for (const auto [link, number] : routes.links) {
    if (timing.link_bytes[number] > Bytes()) {
      loads.push_back({link, timing.link_bytes[number]});
    }
  }
  return loads;
}

}  // namespace

void route_path(Router& router, const Cluster& cluster, const Group& group,
                const plan::Schedule& schedule, const plan::Path& path, Route& route) {
  const auto gpu_of = [&](std::uint32_t member) { return cluster.gpu_of(group.members[member]); };
  if (path.kind == plan::PathKind::unicast) {
    router.unicast(gpu_of(path.from), gpu_of(path.to), path.channel, route);
    return;
  }
  const bool multicast = path.kind == plan::PathKind::multicast;
  std::vector<GpuId> gpus;
  for (const std::uint32_t member : schedule.member_sets[multicast ? path.to : path.from]) {
    gpus.push_back(gpu_of(member));
  }
  if (multicast) {
    router.multicast(gpu_of(path.from), gpus, path.channel, route);
  } else {
    router.switch_reduce(gpus, gpu_of(path.to), path.channel, route);
  }
}

RouteId first_route_of(const Binding& binding, const Group& group, Context& context) {
  RouteId& first = binding.routes->first_route;
  if (!first.valid()) {
    const ScheduleFacts& facts = *binding.timing->facts;
    Route route;
    for (std::size_t path = 0; path < facts.schedule->paths.size(); ++path) {
      first = std::min(first, add_route(context, group, facts, path, route, context.routes));
    }
  }
  return first;
}

const Binding& Bindings::bind(GroupId id, const Group& group,
                              const std::shared_ptr<const plan::Schedule>& schedule) {
  if (const auto found = by_key_.find({schedule.get(), id}); found != by_key_.end()) {
    return *found->second;
  }
  if (schedule->outline) {
    const Binding& binding = bind_outline(id, group, schedule);
    by_key_.emplace(Key{schedule.get(), id}, &binding);
    return binding;
  }
  return add_binding({schedule.get(), id}, group, study(schedule));
}

const Bindings::KnownSchedule& Bindings::study(
    const std::shared_ptr<const plan::Schedule>& schedule) {
  auto known = schedules_.find(schedule.get());
  if (known == schedules_.end()) {
    KnownSchedule studied{ScheduleFacts(schedule), number_path_list(*schedule)};
    known = schedules_.emplace(schedule.get(), std::move(studied)).first;
  }
  return known->second;
}

const Binding& Bindings::bind(GroupId id, const Group& group,
                              const std::shared_ptr<const RoutedSchedule>& routed) {
  if (const auto found = by_key_.find({routed.get(), id}); found != by_key_.end()) {
    return *found->second;
  }
  auto known = schedules_.find(routed.get());
  if (known == schedules_.end()) {
    KnownSchedule studied{ScheduleFacts(routed->schedule, routed), path_list_count_++};
    known = schedules_.emplace(routed.get(), std::move(studied)).first;
  }
  return add_binding({routed.get(), id}, group, known->second);
}

const Binding& Bindings::add_binding(Key key, const Group& group, const KnownSchedule& known) {
  const std::pair place(key.second, known.path_list);
  auto found = group_routes_.find(place);
  if (found == group_routes_.end()) {
    found = group_routes_.emplace(place, route(key.second, group, known.facts)).first;
  }
  GroupRoutes& routes = found->second;
  TimingCache& timing =
      timings_.try_emplace({&known.facts, routes.shape}, known.facts, *routes.shape).first->second;
  bindings_.push_back({&timing, routes.footprint, &routes, loads_of(timing, routes)});
  by_key_.emplace(key, &bindings_.back());
  if (context_.cluster.changes) {
    watch_if_varying(bindings_.back(), group);
  }
  return bindings_.back();
}

std::uint32_t Bindings::number_path_list(const plan::Schedule& schedule) {
  std::uint64_t hash = 0;
  for (const plan::Path& path : schedule.paths) {
    hash = hash * 0x9e37'79b9'7f4a'7c15 + (std::uint64_t{path.from} << 32) + path.to;
  }
  for (auto [known, end] = path_lists_.equal_range(hash); known != end; ++known) {
    if (same_paths(*known->second.first, schedule)) {
      return known->second.second;
    }
  }
  path_lists_.emplace(hash, std::pair(&schedule, path_list_count_));
  return path_list_count_++;
}

/// Numbers links in the order in which they are first seen. A stale entry of link_numbers_ fails
/// the comparison, so it never needs clearing.
std::uint32_t Bindings::number_of(LinkId link, std::vector<LinkId>& numbered) {
  std::uint32_t& number = link_numbers_[link.index()];
  if (number >= numbered.size() || numbered[number] != link) {
    number = static_cast<std::uint32_t>(numbered.size());
    numbered.push_back(link);
  }
  return number;
}

void Bindings::add_hops(RouteId route, Shape& shape, std::vector<LinkId>& numbered) {
  const auto add_hop = [&](std::span<const LinkId> links, std::size_t hop) {
    const auto weights = one_route_.weights(links);
    shape.hops.push_back({number_of(links[hop], numbered), weights.empty() ? 1 : weights[hop]});
  };
  const auto links = one_route_.links(route);
  const auto contended = one_route_.contended_links(route);
  shape.paths.push_back({one_route_.latency(route), one_route_.bottleneck(route),
                         static_cast<std::uint32_t>(shape.hops.size()),
                         static_cast<std::uint32_t>(contended.size()),
                         static_cast<std::uint32_t>(links.size())});
  for (std::size_t hop = 0; hop < contended.size(); ++hop) {
    add_hop(contended, hop);
  }
  // The contended links are a subsequence of all.
  for (std::size_t hop = 0, matched = 0; hop < links.size(); ++hop) {
    if (matched < contended.size() && contended[matched] == links[hop]) {
      ++matched;
    } else {
      add_hop(links, hop);
    }
  }
}

GroupRoutes Bindings::route(GroupId id, const Group& group, const ScheduleFacts& facts) {
  link_numbers_.resize(context_.cluster.links.size());
  Shape shape;
  std::vector<LinkId> numbered;
  shape.paths.reserve(facts.schedule->paths.size());
  shape.hops.reserve(2 * facts.schedule->paths.size());
  Route scratch;
  for (std::size_t path = 0; path < facts.schedule->paths.size(); ++path) {
    one_route_.clear();
    add_hops(add_route(context_, group, facts, path, scratch, one_route_), shape, numbered);
  }
  GroupRoutes routes;
  routes.links.reserve(numbered.size());
  for (const LinkId link : numbered) {
    const Link& physical = context_.cluster.links[link.index()];
    routes.links.push_back({link, static_cast<std::uint32_t>(shape.links.size())});
    shape.links.push_back({physical.bandwidth, physical.latency});
  }
  std::ranges::sort(routes.links, {}, &GroupRoutes::NumberedLink::link);
  if (context_.rules().capabilities().stores_and_forwards) {
    shape.rank_order = rank_order_of(group);
    shape.sole_group = facts.all_unicast ? GroupId() : id;
  }
  routes.shape = &*shapes_.insert(std::move(shape)).first;
  routes.footprint = &footprint_of(id, contended_links_of(routes));
  return routes;
}

Footprint& Bindings::footprint_of(GroupId id, std::vector<LinkId> links) {
  for (auto [known, end] = footprints_.equal_range(id); known != end; ++known) {
    if (known->second.links == links) {
      return known->second;
    }
  }
  return footprints_.emplace(id, Footprint{std::move(links)})->second;
}

}  // namespace rankcast::engine
