#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "engine/fast/bindings.h"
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

  /// Takes lane_resume events, and transfer events whose owner is a lane.
  void handle(const Event& event);
  /// Serves the counters that several lanes acquire. Returns whether any was waiting for that.
  bool serve_shared_counters();

  /// Like Network::suspend and resume. News that is not taken in between is dropped.
  void suspend();
  void resume();

  std::vector<MemberFinished> news;

 private:
  struct LaneState {
    std::uint32_t next_op = 0;
    std::uint32_t awaited_counter = none;
    std::uint32_t transfers = 0;
    bool waited = false;
    Time since;  ///< When the present wait or delay began.
    std::array<std::int64_t, plan::max_loop_depth> passes{};
  };
  struct Run {
    RunIdentity identity;
    const ScheduleFacts* facts = nullptr;
    std::uint32_t owner = 0;
    /// Members, transfers and unserved shared counters that keep it open.
    std::uint32_t holds = 0;
    std::vector<LaneState> lanes;
    std::vector<std::int64_t> counters;
    std::vector<std::uint32_t> lanes_left;                      ///< By member.
    std::map<std::uint32_t, std::vector<std::uint32_t>> lines;  ///< By shared counter.
  };
  using RunAndIndex = std::pair<std::uint32_t, std::uint32_t>;

  void advance_woken(std::uint32_t run);
  void advance(std::uint32_t run, std::uint32_t lane);
  bool acquire(std::uint32_t run, std::uint32_t lane, const plan::Op& op);
  void start_transfer(std::uint32_t run, std::uint32_t lane, std::uint32_t op);
  void raise(std::uint32_t run, std::uint32_t counter, std::int64_t amount);
  void queue_for_service(std::uint32_t run, std::uint32_t counter);
  void end_member(std::uint32_t run, std::uint32_t member);
  void drop_hold(std::uint32_t run);
  void handle_transfer(const Event& event);
  void report_step(const Run& run, std::uint32_t lane, std::uint32_t op, Time start, Time sent);

  Context& context_;
  Pool<Run> runs_;
  std::vector<std::uint32_t> woken_;
  std::vector<RunAndIndex> unserved_;  ///< Shared counters.
  std::vector<RunAndIndex> served_;    ///< Lanes.
  std::vector<RunAndIndex> serving_;
  std::vector<RunAndIndex> suspended_unserved_;
  std::vector<MemberFinished> suspended_news_;
};

}  // namespace rankcast::engine
