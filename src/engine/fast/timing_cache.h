#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/backoff.h"
#include "engine/fast/schedule_facts.h"

namespace rankcast::engine {

/// All that a collective's times and loads depend on in its routes, with links numbered by first
/// use. Groups of equal shape take equal times when nothing else uses their links.
struct Shape {
  struct Hop {
    std::uint32_t link = 0;
    std::uint32_t weight = 1;
    friend auto operator<=>(const Hop&, const Hop&) = default;
  };
  struct PathShape {
    Time latency;
    Rate bottleneck;
    std::uint32_t first_hop = 0;
    std::uint32_t contended_hops = 0;  ///< They come first.
    std::uint32_t hops = 0;
    friend auto operator<=>(const PathShape&, const PathShape&) = default;
  };
  struct LinkShape {
    Rate bandwidth;
    Time latency;
    friend auto operator<=>(const LinkShape&, const LinkShape&) = default;
  };

  [[nodiscard]] std::span<const Hop> hops_of(std::size_t path) const {
    return std::span(hops).subspan(paths[path].first_hop, paths[path].hops);
  }
  [[nodiscard]] std::span<const Hop> contended_hops_of(std::size_t path) const {
    return hops_of(path).first(paths[path].contended_hops);
  }

  std::vector<PathShape> paths;
  std::vector<Hop> hops;
  std::vector<LinkShape> links;
  /// Under store-forward only: each member's place among the group's ranks, which breaks ties.
  std::vector<std::uint32_t> rank_order;
  /// Likewise: set if it has multicast trees, whose levels are not in the shape.
  GroupId sole_group;

  friend auto operator<=>(const Shape&, const Shape&) = default;
};

struct MemberEnd {
  Time time;
  std::uint32_t member = 0;
};

/// When the members of an undisturbed collective end, counted from their common start.
struct MemberFinishTimes {
  struct Stage {
    Time offset;
    std::uint32_t end_member = 0;
  };

  MemberFinishTimes() = default;
  explicit MemberFinishTimes(std::vector<MemberEnd> ends);

  [[nodiscard]] std::vector<Time> by_member() const;

  std::vector<Stage> stages;  ///< In the order of time. Empty if the result cannot be reused.
  std::vector<std::uint32_t> members;
};

MemberFinishTimes finish_times_of(std::span<const Time> by_member);

/// How transfers cross a network that cuts through, as long as none slows another.
///
/// That holds if no two take a *guard* at once. A link is a guard unless it can carry all that may
/// be on it at full rate: one transfer of each lane that blocks, and one of each other path. Such a
/// path is therefore a guard too.
struct SoloTransfers {
  struct Path {
    Rate rate;
    std::uint32_t first_guard = 0;
    std::uint32_t end_guard = 0;
  };

  /// A path with a rate in `steady_rates` has that rate, and no guards.
  SoloTransfers(const ScheduleFacts& facts, const Shape& shape, bool whole_nanoseconds,
                std::span<const Rate> steady_rates = {});

  [[nodiscard]] std::span<const std::uint32_t> guards_of(std::uint32_t path) const {
    return {guards.data() + paths[path].first_guard, guards.data() + paths[path].end_guard};
  }

  std::vector<Path> paths;
  std::vector<std::uint32_t> guards;  ///< Numbered from 0 to guard_count.
  std::uint32_t guard_count = 0;
  std::vector<Crossing> crossings;  ///< By op.
};

/// A schedule on a shape. Its parts are filled when first needed.
struct TimingCache {
  TimingCache(const ScheduleFacts& facts, const Shape& shape);

  const ScheduleFacts* facts;
  const Shape* shape;
  std::vector<Bytes> link_bytes;  ///< By link of the shape.
  std::optional<MemberFinishTimes> ending;
  std::optional<SoloTransfers> solo;
  std::vector<Time> start_lags;  ///< See find_start_lags.
  std::uint64_t staggered_runs = 0;
  Backoff stretch_attempts{10};  ///< See steady_shares.cpp.
  bool gave_up_running_ahead = false;
  bool is_of_varying_links = false;
};

}  // namespace rankcast::engine
