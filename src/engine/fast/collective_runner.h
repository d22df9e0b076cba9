#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/fast/ahead/run_ahead.h"
#include "engine/fast/bindings.h"
#include "engine/fast/lane_runner.h"
#include "engine/fast/link_claims.h"

namespace rankcast::engine {

/// Runs each collective by the cheapest method that is exact.
///
/// One that has its links to itself ends at times that are worked out once for its timing cache. If
/// other traffic then comes to one of those links, the collective is brought up to that instant,
/// and goes on message by message. Nothing before that instant changes. Once it is alone again, it
/// *resumes*: its ends are predicted from where it stands.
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
  LinkClaims& claims() { return claims_; }

  /// Takes the events of collectives, their lanes and their transfers.
  void handle(const Event& event);
  void prefetch(std::span<const Event> batch, std::size_t next) const {
    lanes_.prefetch(batch, next);
  }
  /// To be called when no event is due. Returns whether there is more to do at this instant.
  bool close_round();
  /// Closes the instant.
  void decide_rates();

  /// No collective is running, and nobody uses a link.
  [[nodiscard]] bool is_idle() const { return executions_.in_use() == 0 && claims_.have_no_user(); }
  [[nodiscard]] bool has_news() const { return !news_.empty() || !lanes_.news.empty(); }
  /// Replaces `ends` with the members that have ended since the last call.
  void take_news(std::vector<MemberFinished>& ends);

 private:
  /// A prediction from the middle of a collective.
  struct Resumption {
    Checkpoint checkpoint;
    MemberFinishTimes ending;  ///< From the checkpoint's time.
  };
  /// A time in which a collective runs ahead on shared links.
  struct Stretch {
    Checkpoint start;
    TimingCache timing;                ///< With the steady rates.
    std::vector<std::uint32_t> paths;  ///< Those that have a stand-in, in ascending order.
    std::vector<std::uint32_t> stand_ins;
    Footprint own_links;  ///< It claims these, and uses the others.
    Time end;
    Time pays_from;  ///< If it ends sooner, it was not worth its cost.
  };
  struct Staggered {
    std::vector<Time> ends;  ///< By member, from the starts so far. Empty if it runs ahead.
    std::uint32_t absent = 0;
    std::uint32_t unfinished = 0;
    RunAhead ahead;
  };
  struct Execution {
    RunIdentity identity;
    std::uint32_t owner = 0;
    std::uint32_t run = none;        ///< If it goes message by message.
    std::uint32_t staggered = none;  ///< If its members start apart, on an uncontended network.
    /// If its end is predicted.
    const MemberFinishTimes* ending = nullptr;
    Time start;  ///< Of the prediction.
    std::unique_ptr<Resumption> resumption;
    std::unique_ptr<Stretch> stretch;
    std::uint64_t patience = 0;  ///< The transfers between its attempts to resume.
    std::uint32_t next_stage = 0;
    std::uint32_t generation = 0;  ///< A stage_end event of another generation is void.
  };

  std::uint32_t new_execution(const RunIdentity& identity, std::uint32_t owner);
  [[nodiscard]] bool can_replay(const Footprint& footprint) const;
  [[nodiscard]] bool holds_until(const Binding& binding, Time end) const;
  static void write_in_full(RunIdentity& identity);
  void open_run(std::uint32_t execution);

  [[nodiscard]] bool may_run_ahead(const TimingCache& timing) const;
  [[nodiscard]] bool ends_with_members(const RunAhead& ahead) const;
  void end_by_classes(RunIdentity identity, std::vector<MemberEnd>& ends);
  bool end_by_running_ahead(TimingCache& timing, std::vector<MemberEnd>& ends);
  void end_by_trial(const RunIdentity& identity, std::vector<MemberEnd>& ends);

  void predict(std::uint32_t execution, const MemberFinishTimes& ending);
  void end_due_stages(std::uint32_t execution);
  void collect_lane_news();

  // In staggered_starts.cpp.
  void add_lags(std::uint32_t execution, std::span<const std::uint32_t> starters);
  void end_staggered_member(std::uint32_t execution, std::uint32_t member);

  // In disturbance.cpp.
  void disturb(std::uint32_t execution);
  bool catch_up_by_running_ahead(std::uint32_t execution);
  void catch_up_by_replay(std::uint32_t execution);
  void await_resumption(std::uint32_t execution);
  void try_to_resume(std::uint32_t execution);

  // In steady_shares.cpp.
  [[nodiscard]] bool may_share_steadily(const Binding& binding) const;
  [[nodiscard]] std::vector<Rate> shared_rates(const Execution& execution) const;
  std::unique_ptr<Stretch> find_stretch(const Execution& execution);
  bool try_to_begin_stretch(std::uint32_t execution);
  void end_stretch(std::uint32_t execution);

  void switch_to_private_clock(Time start);
  void settle_private_instant();
  void switch_to_main_clock();

  Context& context_;
  FastPaths fast_paths_;
  LaneRunner lanes_;
  LinkClaims claims_;
  Pool<Execution> executions_;
  Pool<Staggered> staggered_;
  RunAhead ahead_;
  std::vector<MemberFinished> news_;
  std::vector<std::uint32_t> evicted_;
  Clock other_clock_;
  std::vector<Event> private_batch_;
};

}  // namespace rankcast::engine
