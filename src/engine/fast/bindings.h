#pragma once

#include <tsl/robin_map.h>

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "engine/fast/context.h"
#include "engine/fast/link_claims.h"
#include "engine/fast/schedule_facts.h"

namespace rankcast::engine {

/// All that a collective's times depend on in its routes, with links numbered by first use. Groups
/// of equal shape take equal times when nothing else uses their links.
struct Shape {
  struct PathShape {
    Time latency;
    Rate bottleneck;
    std::uint32_t first_link = 0;
    std::uint32_t end_link = 0;
    friend auto operator<=>(const PathShape&, const PathShape&) = default;
  };
  struct LinkShape {
    Rate bandwidth;
    Time latency;
    friend auto operator<=>(const LinkShape&, const LinkShape&) = default;
  };

  std::vector<PathShape> paths;
  std::vector<std::uint32_t> path_links;  ///< The contended links of each path.
  std::vector<LinkShape> links;
  /// Under store-forward only: each member's place among the group's ranks, which breaks ties.
  std::vector<std::uint32_t> rank_order;
  /// Likewise: set if it has multicast trees, whose levels are not in the shape.
  GroupId sole_group;

  friend auto operator<=>(const Shape&, const Shape&) = default;
};

/// When the members of an undisturbed collective end, counted from their common start.
struct MemberFinishTimes {
  struct Stage {
    Time offset;
    std::uint32_t end_member = 0;
  };

  std::vector<Stage> stages;  ///< In the order of time. Empty if the result cannot be reused.
  std::vector<std::uint32_t> members;
};

/// A transfer's times when it has its route to itself.
struct SoloTransfer {
  Time holds_links;
  Crossing crossing;
};

/// A schedule on a shape.
struct TimingCache {
  const ScheduleFacts* facts = nullptr;
  const Shape* shape = nullptr;
  std::optional<MemberFinishTimes> ending;
  std::vector<SoloTransfer> legs;  ///< By op; filled when first needed.
};

/// A schedule on a group.
struct Binding {
  TimingCache* timing = nullptr;
  Footprint* footprint = nullptr;
  RouteId first_route;  ///< The schedule's paths have consecutive routes.
  std::vector<LinkLoad> loads;
};

/// Routes schedules on groups, and remembers all that can be shared between them.
class Bindings {
 public:
  explicit Bindings(Context& context) : context_(context) {}

  /// The result lives as long as this object.
  const Binding& bind(GroupId id, const Group& group,
                      const std::shared_ptr<const plan::Schedule>& schedule);

 private:
  /// A list of paths on a group. Schedules of one plan at different sizes share it.
  struct Wiring {
    RouteId first_route;
    Footprint* footprint = nullptr;
    const Shape* shape = nullptr;
  };
  struct KnownSchedule {
    ScheduleFacts facts;
    std::uint32_t path_list = 0;
  };
  using Key = std::pair<const plan::Schedule*, GroupId>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return mix_bits(std::hash<const void*>()(key.first) * 31 + key.second.index());
    }
  };

  const KnownSchedule& study(const std::shared_ptr<const plan::Schedule>& schedule);
  Wiring wire(GroupId id, const Group& group, const ScheduleFacts& facts);
  RouteId add_route(const Group& group, const plan::Schedule& schedule, const plan::Path& path);
  Footprint& footprint_of(GroupId id, std::vector<LinkId> links);
  std::vector<LinkLoad> loads_of(const ScheduleFacts& facts, RouteId first_route);
  std::uint32_t number_of(LinkId link, std::vector<LinkId>& numbered);

  Context& context_;
  tsl::robin_map<Key, const Binding*, KeyHash> by_key_;
  std::deque<Binding> bindings_;
  std::map<const plan::Schedule*, KnownSchedule> schedules_;
  std::map<std::vector<std::uint32_t>, std::uint32_t> path_lists_;
  std::map<std::pair<GroupId, std::uint32_t>, Wiring> wirings_;
  std::multimap<GroupId, Footprint> footprints_;
  std::set<Shape> shapes_;
  std::map<std::pair<const ScheduleFacts*, const Shape*>, TimingCache> timings_;
  std::vector<std::uint32_t> link_numbers_;
  Route route_;
};

}  // namespace rankcast::engine
