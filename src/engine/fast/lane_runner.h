#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "engine/fast/bindings.h"
#include "engine/fast/checkpoint.h"
#include "engine/fast/context.h"

namespace rankcast::engine {

/// Which collective a run belongs to.
struct RunIdentity {
  const Binding* binding = nullptr;
  const Group* group = nullptr;
  GroupId group_id;
  std::uint32_t number = 0;  ///< Within the group.
  std::uint64_t serial = 0;
};

/// A member has ended or, if `member` is none, the run has: no transfer of it is left.
struct MemberFinished {
  std::uint32_t owner = 0;
  std::uint32_t member = none;
};

/// Executes schedules message by message, through the network model.
class LaneRunner {
 public:
  explicit LaneRunner(Context& context) : context_(context) {}

  /// `owner` comes back in the news.
  std::uint32_t open(const RunIdentity& identity, std::uint32_t owner);
  void start_member(std::uint32_t run, std::uint32_t member);
  void start_all(std::uint32_t run);

  // For a network that hands over. In lane_checkpoints.cpp.
  /// In place of start_all. The clock must show the checkpoint's time.
  void start_from(std::uint32_t run, const Checkpoint& checkpoint);
  /// All members must have started, and no event may be due.
  [[nodiscard]] Checkpoint checkpoint(std::uint32_t run) const;
  /// The rate of a transfer that is leaving on each path, or zero.
  [[nodiscard]] std::vector<Rate> rates_by_path(std::uint32_t run) const;
  /// Ends the run without news. Its events that are still to come are void.
  void abandon(std::uint32_t run);

  /// Puts the run's owner in `reminders` once it has started this many more transfers.
  void remind_after(std::uint32_t run, std::uint64_t transfers) {
    runs_[run].transfers_to_reminder = transfers;
  }

  /// Takes lane_resume events, and transfer events whose owner is a lane.
  void handle(const Event& event);
  /// Loads what the events soon after `next` will touch. The lanes of long rings outgrow the cache.
  void prefetch(std::span<const Event> batch, std::size_t next) const;
  /// Serves the counters that several lanes acquire. Returns whether any was waiting for that.
  bool serve_shared_counters();

  /// Like Network::suspend and resume. News that is not taken in between is dropped.
  void suspend();
  void resume();

  std::vector<MemberFinished> news;
  std::vector<std::uint32_t> reminders;

 private:
  struct LaneState : LanePosition {
    std::uint32_t awaited_counter = none;
    std::uint32_t transfers = 0;
    bool waited = false;
    bool has_ended = false;
    Time since;              ///< When the present wait or delay began.
    Time delayed_until{-1};  ///< The time of its one lane_resume event that counts.
  };
  struct Run {
    RunIdentity identity;
    const ScheduleFacts* facts = nullptr;
    std::uint32_t owner = 0;
    /// Members, transfers and unserved shared counters that keep it open.
    std::uint32_t holds = 0;
    RouteId first_route;
    std::uint64_t transfers_to_reminder = 0;
    std::vector<std::uint32_t> transfers;  ///< Those in flight.
    std::vector<LaneState> lanes;
    std::vector<std::int64_t> counters;
    std::vector<std::uint32_t> lanes_left;                      ///< By member.
    std::map<std::uint32_t, std::vector<std::uint32_t>> lines;  ///< By shared counter.
  };
  using RunAndIndex = std::pair<std::uint32_t, std::uint32_t>;
  /// The op at which an event takes a lane up.
  struct Resumption {
    const Run* run = nullptr;
    std::uint32_t lane = 0;
    std::uint32_t op = 0;
  };

  [[nodiscard]] Resumption resumption_of(const Event& event) const;
  void advance_woken(std::uint32_t run);
  void advance(std::uint32_t run, std::uint32_t lane);
  bool acquire(std::uint32_t run, std::uint32_t lane, const plan::Op& op);
  void start_transfer(std::uint32_t run, std::uint32_t lane, std::uint32_t op);
  TransferRequest add_transfer(std::uint32_t run, std::uint32_t lane, std::uint32_t op);
  void remove_transfer(std::uint32_t transfer);
  void carry_on(std::uint32_t run, const Checkpoint::Transfer& transfer, bool has_left);
  void delay(std::uint32_t run, std::uint32_t lane, Time until);
  void raise(std::uint32_t run, std::uint32_t counter, std::int64_t amount);
  void queue_for_service(std::uint32_t run, std::uint32_t counter);
  void end_member(std::uint32_t run, std::uint32_t member);
  void drop_hold(std::uint32_t run);
  void handle_transfer(const Event& event);
  void report_step(const Run& run, std::uint32_t lane, std::uint32_t op, Time start, Time sent);

  Context& context_;
  Pool<Run> runs_;
  std::vector<std::uint32_t> place_of_transfer_;  ///< In Run::transfers.
  std::vector<std::uint32_t> woken_;
  std::vector<RunAndIndex> unserved_;  ///< Shared counters.
  std::vector<RunAndIndex> served_;    ///< Lanes.
  std::vector<RunAndIndex> serving_;
  std::vector<RunAndIndex> suspended_unserved_;
  std::vector<MemberFinished> suspended_news_;
};

}  // namespace rankcast::engine
