#include "engine/fast/bindings.h"

#include <algorithm>
#include <numeric>

namespace rankcast::engine {
namespace {

/// All of a schedule that its routes depend on.
std::vector<std::uint32_t> path_list_of(const plan::Schedule& schedule) {
  std::vector<std::uint32_t> list{static_cast<std::uint32_t>(schedule.paths.size())};
  list.reserve(4 * schedule.paths.size() + 1);
  for (const plan::Path& path : schedule.paths) {
    list.insert(list.end(),
                {static_cast<std::uint32_t>(path.kind), path.from, path.to, path.channel});
  }
  for (const auto& set : schedule.member_sets) {
    list.insert(list.end(), set.begin(), set.end());
    list.push_back(none);
  }
  return list;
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

}  // namespace

const Binding& Bindings::bind(GroupId id, const Group& group,
                              const std::shared_ptr<const plan::Schedule>& schedule) {
  if (const auto found = by_key_.find({schedule.get(), id}); found != by_key_.end()) {
    return *found->second;
  }
  const auto& [facts, path_list] = study(schedule);
  auto wiring = wirings_.find({id, path_list});
  if (wiring == wirings_.end()) {
    wiring = wirings_.emplace(std::pair(id, path_list), wire(id, group, facts)).first;
  }
  const auto [first_route, footprint, shape] = wiring->second;
  TimingCache& timing =
      timings_.try_emplace({&facts, shape}, TimingCache{&facts, shape}).first->second;
  bindings_.push_back({&timing, footprint, first_route, loads_of(facts, first_route)});
  by_key_.emplace(Key{schedule.get(), id}, &bindings_.back());
  return bindings_.back();
}

const Bindings::KnownSchedule& Bindings::study(
    const std::shared_ptr<const plan::Schedule>& schedule) {
  auto found = schedules_.find(schedule.get());
  if (found == schedules_.end()) {
    const auto list = path_lists_.try_emplace(path_list_of(*schedule), path_lists_.size()).first;
    found = schedules_.emplace(schedule.get(), KnownSchedule{ScheduleFacts(schedule), list->second})
                .first;
  }
  return found->second;
}

/// Numbers links in the order in which they are first seen. A stale entry of link_numbers_ fails
/// the comparison, so it never needs clearing.
std::uint32_t Bindings::number_of(LinkId link, std::vector<LinkId>& numbered) {
  link_numbers_.resize(context_.cluster.links.size());
  std::uint32_t& number = link_numbers_[link.index()];
  if (number >= numbered.size() || numbered[number] != link) {
    number = static_cast<std::uint32_t>(numbered.size());
    numbered.push_back(link);
  }
  return number;
}

RouteId Bindings::add_route(const Group& group, const plan::Schedule& schedule,
                            const plan::Path& path) {
  const auto gpu_of = [&](std::uint32_t member) {
    return context_.cluster.gpu_of(group.members[member]);
  };
  if (path.kind == plan::PathKind::unicast) {
    context_.router.unicast(gpu_of(path.from), gpu_of(path.to), path.channel, route_);
    return context_.routes.add(route_);
  }
  const bool multicast = path.kind == plan::PathKind::multicast;
  std::vector<GpuId> gpus;
  for (const std::uint32_t member : schedule.member_sets[multicast ? path.to : path.from]) {
    gpus.push_back(gpu_of(member));
  }
  if (multicast) {
    context_.router.multicast(gpu_of(path.from), gpus, path.channel, route_);
  } else {
    context_.router.switch_reduce(gpus, gpu_of(path.to), path.channel, route_);
  }
  return context_.routes.add(route_);
}

Bindings::Wiring Bindings::wire(GroupId id, const Group& group, const ScheduleFacts& facts) {
  const RouteTable& routes = context_.routes;
  Wiring wiring;
  Shape shape;
  std::vector<LinkId> links;
  shape.paths.reserve(facts.schedule->paths.size());
  for (const plan::Path& path : facts.schedule->paths) {
    const RouteId route = add_route(group, *facts.schedule, path);
    wiring.first_route = std::min(wiring.first_route, route);
    const auto first_link = static_cast<std::uint32_t>(shape.path_links.size());
    for (const LinkId link : routes.contended_links(route)) {
      shape.path_links.push_back(number_of(link, links));
    }
    shape.paths.push_back({routes.latency(route), routes.bottleneck(route), first_link,
                           static_cast<std::uint32_t>(shape.path_links.size())});
    context_.worked(1);
  }
  for (const LinkId link : links) {
    const Link& physical = context_.cluster.links[link.index()];
    shape.links.push_back({physical.bandwidth, physical.latency});
  }
  if (context_.rules().capabilities().stores_and_forwards) {
    shape.rank_order = rank_order_of(group);
    shape.sole_group = facts.all_unicast ? GroupId() : id;
  }
  wiring.shape = &*shapes_.insert(std::move(shape)).first;
  wiring.footprint = &footprint_of(id, std::move(links));
  return wiring;
}

Footprint& Bindings::footprint_of(GroupId id, std::vector<LinkId> links) {
  std::ranges::sort(links);
  for (auto [known, end] = footprints_.equal_range(id); known != end; ++known) {
    if (known->second.links == links) {
      return known->second;
    }
  }
  return footprints_.emplace(id, Footprint{std::move(links)})->second;
}

std::vector<LinkLoad> Bindings::loads_of(const ScheduleFacts& facts, RouteId first_route) {
  std::vector<LinkId> links;
  std::vector<LinkLoad> loads;
  for (std::uint32_t path = 0; path < facts.path_bytes.size(); ++path) {
    for (const LinkId link : context_.routes.links(RouteId(first_route.index() + path))) {
      const std::uint32_t number = number_of(link, links);
      if (number == loads.size()) {
        loads.push_back({link, Bytes()});
      }
      loads[number].bytes += facts.path_bytes[path];
    }
  }
  std::erase_if(loads, [](const LinkLoad& load) { return load.bytes == Bytes(); });
  std::ranges::sort(loads, {}, &LinkLoad::link);
  loads.shrink_to_fit();
  return loads;
}

}  // namespace rankcast::engine
