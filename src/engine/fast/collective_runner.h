#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/fast/bindings.h"
#include "engine/fast/lane_runner.h"
#include "engine/fast/link_claims.h"
#include "engine/fast/run_ahead.h"

namespace rankcast::engine {

/// Runs each collective by the cheapest method that is exact.
///
/// One that has its links to itself ends at times that are worked out once for its timing cache. If
/// other traffic then comes to one of those links, the collective is replayed up to that instant on
/// a clock of its own, and goes on message by message. Nothing before that instant changes.
class CollectiveRunner {
 public:
  explicit CollectiveRunner(Context& context);

  /// Starts all members. `owner` comes back in the news.
  void start(const RunIdentity& identity, std::uint32_t owner);
  /// For members that start at different times. Returns the execution for start_members.
  std::uint32_t open(const RunIdentity& identity, std::uint32_t owner);
  void start_members(std::uint32_t execution, std::span<const std::uint32_t> members);

  /// The collective's links must be idle.
  const MemberFinishTimes& ending_of(const RunIdentity& identity);

  /// Other traffic is about to use these links, or has left them.
  void use_links(std::span<const LinkId> links);
  void leave_links(std::span<const LinkId> links) { claims_.leave(links); }

  /// Takes the events of collectives, their lanes and their transfers.
  void handle(const Event& event);
  bool serve_shared_counters() { return lanes_.serve_shared_counters(); }

  [[nodiscard]] bool has_news() const { return !news_.empty() || !lanes_.news.empty(); }
  /// Replaces `ends` with the members that have ended since the last call.
  void take_news(std::vector<MemberFinished>& ends);

 private:
  struct Execution {
    RunIdentity identity;
    std::uint32_t owner = 0;
    std::uint32_t run = none;        ///< If it goes message by message.
    std::uint32_t run_ahead = none;  ///< If its members start apart and run ahead.
    std::uint32_t members_left = 0;  ///< Likewise.
    /// If its end is predicted.
    const MemberFinishTimes* ending = nullptr;
    Time start;
    std::uint32_t next_stage = 0;
    std::uint32_t generation = 0;  ///< A stage_end event of another generation is void.
  };

  std::uint32_t new_execution(const RunIdentity& identity, std::uint32_t owner);
  [[nodiscard]] bool can_replay(const Footprint& footprint) const;
  void open_run(std::uint32_t execution);

  bool end_by_running_ahead(TimingCache& timing, std::vector<MemberEnd>& ends);
  void end_by_trial(const RunIdentity& identity, std::vector<MemberEnd>& ends);

  void end_due_stages(std::uint32_t execution);
  void replay(std::uint32_t execution);

  void switch_to_private_clock(Time start);
  void settle_private_instant();
  void switch_to_main_clock();

  Context& context_;
  FastPaths fast_paths_;
  LaneRunner lanes_;
  LinkClaims claims_;
  Pool<Execution> executions_;
  Pool<RunAhead> run_aheads_;
  std::vector<MemberFinished> news_;
  std::vector<std::uint32_t> evicted_;
  Clock other_clock_;
  std::vector<Event> private_batch_;
};

}  // namespace rankcast::engine
