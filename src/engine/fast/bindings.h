#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/fast/context.h"
#include "engine/fast/link_claims.h"
#include "engine/fast/pairs/folded_pairs.h"
#include "engine/fast/pairs/twin_parts.h"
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
  bool varies = false;  ///< As in Binding.
};

struct FoldedOutline;

/// A schedule on a group.
struct Binding {
  TimingCache* timing = nullptr;
  Footprint* footprint = nullptr;
  GroupRoutes* routes = nullptr;
  std::vector<LinkLoad> loads;
  const FoldedOutline* folded = nullptr;  ///< If set, it has no routes and cannot be executed.
  std::vector<LinkId> changing_links;
  /// A change of links may alter its times or its routes. `timing` is then that of the present.
  bool varies = false;
  bool is_unpredictable = false;  ///< A link is down, or its routes are out of date.
};

/// An outline (plan/outline.h) on a group that shares its symmetry.
struct FoldedOutline {
  const Binding* classes = nullptr;  ///< Gives its times while it is alone.
  std::span<const std::uint32_t> class_of_member;
  std::function<const Binding&()> in_full;  ///< With the same footprint.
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

  // The result lives as long as this object, and so must the group.
  const Binding& bind(GroupId id, const Group& group,
                      const std::shared_ptr<const plan::Schedule>& schedule);
  const Binding& bind(GroupId id, const Group& group,
                      const std::shared_ptr<const RoutedSchedule>& routed);

  /// To be called after each change of links, when no prediction on them is left.
  void follow_change(bool routes_change);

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
  const KnownSchedule& study(const std::shared_ptr<const plan::Schedule>& schedule);
  std::uint32_t number_path_list(const plan::Schedule& schedule);
  GroupRoutes route(GroupId id, const Group& group, const ScheduleFacts& facts);
  void add_hops(RouteId route, Shape& shape, std::vector<LinkId>& numbered);
  Footprint& footprint_of(GroupId id, std::vector<LinkId> links);
  std::uint32_t number_of(LinkId link, std::vector<LinkId>& numbered);

  // In changes/changed_bindings.cpp.
  void watch_if_varying(Binding& binding, const Group& group);
  void watch_if_varying(Binding& binding, std::span<const LinkId> links);
  void renew(Binding& binding);

  // In outline_bindings.cpp.
  const Binding& bind_outline(GroupId id, const Group& group,
                              const std::shared_ptr<const plan::Schedule>& schedule);
  const Binding* bind_by_classes(GroupId id, const Group& group,
                                 const std::shared_ptr<const plan::Schedule>& schedule,
                                 FoldedPairs* pairs);
  /// Under the shifts of these digits, or with none under exchanges of twin parts. May be null.
  FoldedPairs* folded_pairs_of(GroupId id, const Group& group,
                               const std::vector<std::uint32_t>& digits);
  TimingCache& timing_of_outline(const std::shared_ptr<const plan::Schedule>& schedule,
                                 const PairClasses& classes, const Shape& shape);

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

  std::optional<TwinParts> twin_parts_;
  std::map<std::pair<GroupId, std::vector<std::uint32_t>>, std::optional<FoldedPairs>>
      folded_pairs_;
  std::deque<FoldedOutline> folded_outlines_;
  /// By schedule, the shape of its classes' routes, and the classes.
  std::map<std::tuple<const plan::Schedule*, const Shape*, std::vector<std::int64_t>>, TimingCache>
      outline_timings_;

  std::vector<Binding*> varying_;
  std::vector<decltype(group_routes_)::node_type> retired_routes_;
  std::vector<decltype(folded_pairs_)::node_type> retired_pairs_;
};

}  // namespace rankcast::engine
