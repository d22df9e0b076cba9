#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/folding/lane_patterns.h"
#include "engine/survey/survey.h"

namespace rankcast::engine {

/// The classes of everything in a run that has a time or a rate. Each thing is a vertex, and those
/// of one class have the same history.
///
/// Rank r is vertex r. A rank is tied to its groups and to the pairs in which it sends or receives.
/// A group that shares links also has a *seat* for each member, with the lanes, counters and paths
/// of each call. Links are tied to the paths and pairs that can hold each other up on them.
struct Symmetry {
  /// The first vertex of each sort; the others follow in the schedule's order.
  struct CallVertices {
    const SchedulePattern* pattern = nullptr;
    std::uint32_t lanes = 0;
    std::uint32_t counters = 0;
    std::uint32_t paths = 0;
  };
  struct SharedGroup {
    std::uint32_t seats = 0;
    std::vector<CallVertices> calls;
  };

  /// The size of a vertex's class.
  [[nodiscard]] std::uint32_t copies_of(std::uint32_t vertex) const { return copies[twin[vertex]]; }
  /// How many of the class of `many` there are for each of the class of `few`, which they share.
  [[nodiscard]] std::uint32_t ratio(std::uint32_t many, std::uint32_t few) const {
    return copies_of(many) / copies_of(few);
  }
  /// The route of a class of this many transfers, one of which has these contended links.
  [[nodiscard]] WeightedRoute fold_route(std::span<const LinkId> links, Time latency,
                                         std::uint32_t transfers) const;

  std::vector<std::uint32_t> twin;    ///< By vertex, the lowest of its class.
  std::vector<std::uint32_t> copies;  ///< By twin.
  std::uint32_t first_group = 0;
  std::uint32_t first_pair = 0;
  std::uint32_t first_link = 0;
  std::vector<LinkId> links;               ///< By vertex, from first_link.
  std::vector<std::uint32_t> link_vertex;  ///< By link; none if nothing contends for it.
  std::vector<SharedGroup> shared;         ///< By group; empty for one that is alone.
  LanePatterns patterns;
};

/// Empty if finding it would cost more than it could save, or if a receive has no sender.
std::optional<Symmetry> find_symmetry(const Survey& survey);

/// Routes the paths of schedules, one at a time.
class PathRouter {
 public:
  explicit PathRouter(const Survey& survey)
      : cluster_(survey.run.cluster),
        router_(survey.router()),
        table_(cluster_, survey.run.options.rules.network) {}

  /// Returns the contended links, which last until the next call.
  std::span<const LinkId> route(const Group& group, const plan::Schedule& schedule,
                                const plan::Path& path);
  [[nodiscard]] Time latency() const { return route_.latency; }

 private:
  const Cluster& cluster_;
  Router& router_;
  RouteTable table_;
  Route route_;
};

}  // namespace rankcast::engine
