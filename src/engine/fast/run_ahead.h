#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/fast/bindings.h"
#include "engine/fast/context.h"
#include "engine/network/link_lines.h"

namespace rankcast::engine {

struct MemberEnd {
  Time time;
  std::uint32_t member = 0;
};

/// Times a schedule with no event queue. Each lane keeps a clock of its own and runs until it needs
/// a unit that no lane has produced yet; a counter holds the times at which its units are due.
///
/// That is exact as long as units and links are taken in the order of time, which it checks as it
/// goes. If they are not, or if two transfers would share a link, it gives up.
class RunAhead {
 public:
  /// The timing cache's schedule must have `can_run_ahead`.
  void reset(Context& context, TimingCache& timing);
  void start_member(std::uint32_t member, Time time);
  /// Runs the started lanes as far as they go. Returns false if it gave up.
  bool run();

  [[nodiscard]] Time last_arrival() const { return last_arrival_; }

  std::vector<MemberEnd> ended;

 private:
  struct LaneState {
    Time time;
    std::uint32_t next_op = 0;
    std::uint32_t awaited_counter = none;
    std::uint64_t sweep = 0;  ///< The last in which it was released from a loop's end.
    std::uint32_t repeat_op = 0;
    std::array<std::int64_t, plan::max_loop_depth> passes{};
  };
  struct Counter {
    std::vector<Time> due;  ///< Ascending. Those before `taken` are gone.
    std::size_t taken = 0;
    std::int64_t initial_units = 0;
    Time last_taken;
    std::uint64_t sweep = 0;  ///< The last that touched it.
  };
  struct LinkState {
    Time free_at;
    Time last_request{-1};
    std::uint64_t last_order = 0;
    std::uint32_t last_hop = 0;
    std::uint64_t sweep = 0;
  };
  /// A store-forward message that has yet to cross the network.
  struct Posted {
    Time start;
    Time sent;
    Time reached;             ///< The end of its last hop so far.
    std::uint64_t order = 0;  ///< As TransferOrder. The low half is its lane.
    std::uint32_t op = 0;
    std::uint32_t first_hop = 0;
    std::uint32_t hops = 0;
  };
  struct LinkRequest {
    Time time;
    std::uint64_t order = 0;
    Crossing crossing;
    std::uint32_t link = 0;
    std::uint32_t message = 0;
  };
  struct MemberState {
    Time end;
    std::uint32_t lanes_left = 0;
  };
  /// The state at the start of a sweep, in which each paused lane runs one pass of its loop.
  struct Snapshot {
    std::vector<std::uint32_t> paused;
    std::vector<LaneState> lanes;
    std::vector<Counter> counters;
    std::vector<LinkState> links;
  };

  void fill_legs(TimingCache& timing) const;
  void advance_runnable();
  void prefetch_lanes(std::size_t next) const;
  void advance(std::uint32_t lane);
  bool take(const plan::Op& op, Time& time);
  void produce(std::uint32_t counter, Time due);
  void announce(const plan::Op& transfer, Time start, Crossing crossing);
  Crossing cross_alone(std::uint32_t op, Time start);
  void end_lane(std::uint32_t member, Time time);

  // In forward_ahead.cpp.
  void post(std::uint32_t lane, std::uint32_t op, Time start);
  void forward_posted();
  bool forward_over(std::uint32_t hop);
  void serve(LinkRequest& request, std::uint32_t hop);

  // In period_skip.cpp.
  [[nodiscard]] std::int64_t passes_to_spare() const;
  void take_snapshot();
  bool skip_periods();
  [[nodiscard]] bool lanes_repeat(Time period) const;
  [[nodiscard]] bool counters_and_links_repeat(Time period) const;

  Context* context_ = nullptr;
  const TimingCache* timing_ = nullptr;
  const plan::Schedule* schedule_ = nullptr;
  bool stores_and_forwards_ = false;
  CrossingTimer timer_{false};

  std::vector<LaneState> lanes_;
  std::vector<Counter> counters_;
  std::vector<LinkState> links_;
  std::vector<MemberState> members_;
  std::vector<std::uint32_t> runnable_;
  std::vector<std::uint32_t> paused_;  ///< At the end of a pass, with more to come.
  std::vector<Posted> posted_;
  std::vector<LinkRequest> requests_;
  LinkLines lines_;
  Time last_arrival_;
  bool gave_up_ = false;

  std::uint64_t sweep_ = 0;
  bool woke_other_lane_ = false;  ///< One that this sweep did not release.
  Snapshot snapshot_;
};

}  // namespace rankcast::engine
