#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "engine/contract/deadlock.h"
#include "engine/fast/bindings.h"
#include "engine/fast/collective_runner.h"
#include "engine/fast/overlap_clocks.h"
#include "engine/fast/planned_traffic.h"

namespace rankcast::engine {

/// Binds one of a group's planned calls, as it is executed: folded, if the run is.
const Binding& bind_planned(Bindings& bindings, GroupId id, const Group& group,
                            const PlannedGroup& planned, std::uint32_t call);

/// Pairs the members' nodes into collectives, and decides when each starts.
class Communicators {
 public:
  Communicators(Context& context, Planner& planner, Bindings& bindings, CollectiveRunner& runner,
                OverlapClocks& overlap);

  GroupId add_group(Group group);
  /// Fills in the rank program's memberships.
  void enrol(RankProgramId rank_program);

  void reach(NodeRef ref);
  /// Starts what can start. Returns whether anything did.
  bool choose();

  void end_replayed(std::uint32_t collective);
  /// Ends the members that the runner has news of.
  void end_members();

  void list_stalls(std::vector<Stall>& stalls) const;
  [[nodiscard]] bool is_idle() const;

 private:
  struct Gathering {
    GroupId group;
    std::uint32_t number = 0;
    std::uint32_t absent = 0;
    std::uint32_t unfinished = 0;
    std::uint32_t execution = none;  ///< Without rendezvous.
    std::uint32_t leader = 0;        ///< Likewise: the member whose node describes it.
    Time replayed = no_time;
    std::uint64_t serial = 0;
    const Node* node = nullptr;
    const Binding* binding = nullptr;
    /// As observers see it: in a folded run, not the one that is executed.
    const plan::Schedule* schedule = nullptr;
    std::span<const LinkLoad> loads;
    /// By member. A node is null until its member arrives, and again once that has ended.
    std::vector<const Node*> nodes;
    std::vector<NodeRef> refs;
    std::vector<Time> reached;
    std::vector<std::uint32_t> joining;  ///< Without rendezvous: those that start in this round.
  };
  using Numbered = std::pair<std::uint32_t, std::uint32_t>;  ///< A number and its gathering.
  struct Communicator {
    bool busy = false;
    bool must_choose = false;
    std::vector<Numbered> open;      ///< Sorted: those that some members have yet to reach.
    std::vector<Numbered> complete;  ///< A min-heap of those that all have reached.
    std::vector<std::uint32_t> spare_gatherings;
    Group group;
    std::vector<std::pair<Rank, std::uint32_t>> member_of;  ///< Sorted.
    /// By member: the collectives submitted or, without rendezvous, started.
    std::vector<std::uint32_t> numbered;
  };

  /// Counts one more member in.
  std::uint32_t join_gathering(GroupId group, std::uint32_t number);
  std::uint32_t new_gathering(GroupId group, std::uint32_t number);
  void ask_to_choose(GroupId group);
  void start_together(std::uint32_t collective);
  void start_joining(std::uint32_t collective);
  RunIdentity bind(Gathering& gathering, std::span<const Node* const> member_nodes);
  void report_start(const Gathering& gathering);
  void end_member(std::uint32_t collective, std::uint32_t member);

  Context& context_;
  Planner& planner_;
  Bindings& bindings_;
  CollectiveRunner& runner_;
  OverlapClocks& overlap_;
  std::deque<Communicator> communicators_;  ///< Runs point at the groups.
  std::vector<Gathering> gatherings_;
  std::vector<GroupId> choosing_;
  std::vector<std::uint32_t> joined_;
  std::vector<MemberFinished> ends_;
};

}  // namespace rankcast::engine
