#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/event/pool.h"
#include "engine/fast/ahead/recurrence.h"
#include "engine/fast/checkpoint.h"
#include "engine/fast/context.h"
#include "engine/fast/timing_cache.h"
#include "engine/network/link_lines.h"

namespace rankcast::engine {

/// Times a schedule with no event queue. Each lane keeps a clock of its own and runs until it needs
/// a unit that no lane has produced yet; a counter holds the times at which its units are due.
///
/// That is exact as long as units and links are taken in the order of time, which it checks as it
/// goes. If they are not, or if one transfer would slow another, it gives up.
///
/// Lanes pause at the end of each pass of a loop, and a *sweep* takes them all through one more. A
/// sweep that changes nothing but times is a recurrence, which then runs the other passes.
class RunAhead {
 public:
  static constexpr Time no_horizon = time_limit - Time(1);

  /// The timing cache's schedule must have `can_run_ahead`. Nothing after `horizon` is run.
  void reset(Context& context, TimingCache& timing, Time horizon = no_horizon);
  void start_member(std::uint32_t member, Time time);
  /// Runs the started lanes as far as they go. Returns false if it gave up.
  bool run();

  // For a network that hands over. In ahead_checkpoints.cpp.
  /// In place of start_member.
  void start_from(const Checkpoint& checkpoint);
  /// At the horizon, after run().
  [[nodiscard]] Checkpoint checkpoint() const;

  /// Whether every member that has started has ended.
  [[nodiscard]] bool has_ended() const {
    return std::ranges::all_of(members_, [](const auto& member) { return member.lanes_left == 0; });
  }
  [[nodiscard]] Time last_arrival() const { return last_arrival_; }
  /// About how many ops it could have run in the time that it has taken.
  [[nodiscard]] std::uint64_t effort() const { return effort_; }

  std::vector<MemberEnd> ended;

 private:
  struct LaneState {
    Moment time;
    LanePosition position;
    std::uint32_t awaited_counter = none;
    std::uint32_t repeat_op = none;  ///< While it is paused.
  };
  /// Some units of a counter.
  struct Lot {
    Moment due;
    std::int64_t units = 0;
    std::uint32_t next = none;
  };
  struct Counter {
    std::int64_t units = 0;
    std::uint32_t first = none;  ///< Its lots, in the order of time.
    std::uint32_t last = none;
    // Kept only if the order of its units is unknown.
    Moment last_taken;
    std::uint32_t latest_source = none;  ///< What produced its latest units.
  };
  /// The last message that a store-forward link has served.
  struct Turn {
    Moment request{Time(-1)};
    std::uint64_t order = 0;
    std::uint32_t hop = 0;
  };
  /// A store-forward message that has yet to cross the network.
  struct Posted {
    Moment start;
    Moment sent;
    Moment reached;           ///< The end of its last hop so far.
    std::uint64_t order = 0;  ///< As TransferOrder. The low half is its lane.
    std::uint32_t op = 0;
    std::uint32_t first_hop = 0;
    std::uint32_t hops = 0;
  };
  struct MemberState {
    Time end;  ///< Its start, until a lane has ended.
    std::uint32_t lanes_left = 0;
  };

  void sweep();
  void advance_runnable();
  void advance(std::uint32_t lane);
  bool take(const plan::Op& op, Moment& time);
  /// Units from one `source` are due in the order in which they are produced.
  void produce(std::uint32_t counter, Moment due, std::int64_t units, std::uint32_t source = none);
  void insert_in_order(Counter& counter, Lot lot, std::uint32_t source);
  void append(Counter& counter, Lot lot);
  void announce(const plan::Op& transfer, Moment sent, Moment arrived, std::uint32_t op = none);
  Moment cross_alone(std::uint32_t lane, std::uint32_t op, Moment start);
  void hold_guards(std::uint32_t path, Moment from, Moment until);
  void require_order(Moment first, Moment second) {
    gave_up_ = !recorder_.are_in_order(first, second) || gave_up_;
  }
  void end_lane(std::uint32_t member, Time time);

  // In forward_ahead.cpp.
  void post(std::uint32_t lane, std::uint32_t op, Moment start);
  void forward_posted();
  bool forward_over(std::uint32_t hop);
  void serve(std::uint32_t link, Posted& message, std::uint32_t hop);

  // In whole_passes.cpp.
  void skip_whole_passes();
  [[nodiscard]] bool has_run_first_whole_pass() const;
  [[nodiscard]] bool is_quiet_at(Time time) const;

  // In loop_recording.cpp.
  [[nodiscard]] bool loops_are_worth_compiling() const;
  bool sweep_and_compile();
  [[nodiscard]] std::int64_t passes_to_spare() const;
  [[nodiscard]] std::int64_t passes_before_horizon(const std::vector<Time>& state) const;
  [[nodiscard]] std::vector<std::int64_t> control_state(std::int64_t sweeps_ago) const;
  template <typename Visit>
  void visit_moments(const Visit& visit);

  // In ahead_checkpoints.cpp.
  void carry_on(const Checkpoint& checkpoint, const Checkpoint::Transfer& transfer);
  [[nodiscard]] Time sent_time(const Checkpoint::Transfer& transfer) const;

  Context* context_ = nullptr;
  const ScheduleFacts* facts_ = nullptr;
  const plan::Schedule* schedule_ = nullptr;
  const Shape* shape_ = nullptr;
  const SoloTransfers* solo_ = nullptr;  ///< Null under store-forward.
  CrossingTimer timer_{false};
  Time horizon_;

  std::vector<LaneState> lanes_;
  std::vector<Counter> counters_;
  Pool<Lot> lots_;
  std::vector<Moment> free_at_;  ///< By guard, or under store-forward by link.
  std::vector<Turn> turns_;
  std::vector<MemberState> members_;
  std::vector<std::uint32_t> runnable_;
  std::vector<std::uint32_t> paused_;
  std::vector<Posted> posted_;
  std::vector<std::uint32_t> crossing_;  ///< The posted messages that take the present hop.
  std::vector<Checkpoint::Transfer> beyond_horizon_;
  LinkLines lines_;
  PassRecorder recorder_;
  Time last_arrival_;
  bool began_midway_ = false;
  std::uint64_t effort_ = 0;
  bool gave_up_ = false;
};

}  // namespace rankcast::engine
