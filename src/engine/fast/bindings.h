#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "engine/fast/context.h"
#include "engine/fast/link_claims.h"
#include "engine/fast/routed_schedule.h"
#include "engine/fast/timing_cache.h"

namespace rankcast::engine {

/// A list of paths on a group. Schedules of one plan at different sizes share it.
struct GroupRoutes {
  struct NumberedLink {
    LinkId link;
    std::uint32_t number = 0;  ///< In the shape.
  };

  const Shape* shape = nullptr;
  Footprint* footprint = nullptr;
  std::vector<NumberedLink> links;  ///< In ascending id.
  /// The paths have consecutive routes, which are stored only once a transfer needs them.
  RouteId first_route;
};

/// A schedule on a group.
struct Binding {
  TimingCache* timing = nullptr;
  Footprint* footprint = nullptr;
  GroupRoutes* routes = nullptr;
  std::vector<LinkLoad> loads;
};

/// Overwrites `route` with that of one of the schedule's paths on a group.
void route_path(Router& router, const Cluster& cluster, const Group& group,
                const plan::Schedule& schedule, const plan::Path& path, Route& route);

/// The route of the binding's first path, in the context's table.
RouteId first_route_of(const Binding& binding, const Group& group, Context& context);

/// Routes schedules on groups, and remembers all that can be shared between them.
class Bindings {
 public:
  explicit Bindings(Context& context)
      : context_(context), one_route_(context.cluster, context.rules().network) {}

  // The result lives as long as this object.
  const Binding& bind(GroupId id, const Group& group,
                      const std::shared_ptr<const plan::Schedule>& schedule);
  const Binding& bind(GroupId id, const Group& group,
                      const std::shared_ptr<const RoutedSchedule>& routed);

 private:
  struct KnownSchedule {
    ScheduleFacts facts;
    std::uint32_t path_list = 0;
  };
  using Key = std::pair<const void*, GroupId>;  ///< Of a schedule, routed or not.
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return mix_bits(std::hash<const void*>()(key.first) * 31 + key.second.index());
    }
  };

  const Binding& add_binding(Key key, const Group& group, const KnownSchedule& known);
  std::uint32_t number_path_list(const plan::Schedule& schedule);
  GroupRoutes route(GroupId id, const Group& group, const ScheduleFacts& facts);
  void add_hops(RouteId route, Shape& shape, std::vector<LinkId>& numbered);
  Footprint& footprint_of(GroupId id, const GroupRoutes& routes);
  std::uint32_t number_of(LinkId link, std::vector<LinkId>& numbered);

  Context& context_;
  tsl::robin_map<Key, const Binding*, KeyHash> by_key_;
  std::deque<Binding> bindings_;
  std::map<const void*, KnownSchedule> schedules_;
  /// A schedule for each distinct list of paths, by the list's hash.
  std::multimap<std::uint64_t, std::pair<const plan::Schedule*, std::uint32_t>> path_lists_;
  std::uint32_t path_list_count_ = 0;
  std::map<std::pair<GroupId, std::uint32_t>, GroupRoutes> group_routes_;
  std::multimap<GroupId, Footprint> footprints_;
  std::set<Shape> shapes_;
  std::map<std::pair<const ScheduleFacts*, const Shape*>, TimingCache> timings_;
  std::vector<std::uint32_t> link_numbers_;
  RouteTable one_route_;
};

}  // namespace rankcast::engine
