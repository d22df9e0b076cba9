#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "engine/fast/compiled_program.h"
#include "engine/fast/planned_traffic.h"
#include "engine/fast/solo_timer.h"
#include "engine/survey/batch_run.h"

namespace rankcast::engine {

/// What ranks with the same program and costs have in common.
struct Role {
  struct Peer {
    bool sends = false;
    bool receives = false;
    std::set<Bytes> simulated_sizes;  ///< Of the sends that are not replayed.
  };

  std::vector<std::vector<std::uint32_t>> collectives;  ///< Node indices, by group slot.
  std::vector<Peer> peers;                              ///< By peer slot.
};

/// What groups have in common whose members have the same roles, in the same order.
struct Cast {
  /// A collective that such a group runs once or more.
  struct Call {
    std::vector<const Node*> member_nodes;
    std::uint64_t count = 0;
  };

  std::vector<std::uint32_t> slots;  ///< Where each member has the group.
  std::vector<Call> calls;
  std::vector<std::uint32_t> call_at;  ///< As in PlannedGroup.
};

/// A rank and one that it sends to.
struct SendingPair {
  Rank from;
  Rank to;
  RouteId route;  ///< In the traffic's table. Not valid if all its sends are replayed.
};

/// Plans and times all traffic of a batch run before it starts, and finds who shares links.
class Survey {
 public:
  /// Null if the rules or the programs leave nothing to gain, if the members of a group disagree,
  /// or if a collective has no fixed times of its own.
  static std::shared_ptr<const Survey> of(const BatchRun& run);
  explicit Survey(BatchRun run);

  [[nodiscard]] const Role& role(Rank rank) const { return roles[role_of[rank.index()]]; }
  [[nodiscard]] Router& router() const { return timer_->router(); }
  /// The survey's questions counted for nothing. This tells the planner what ran.
  void count_calls() const;

  BatchRun run;  ///< Its options point to `traffic`.
  PlannedTraffic traffic;
  std::vector<Role> roles;
  std::vector<std::uint32_t> role_of;  ///< By rank.
  std::deque<Cast> casts;
  std::vector<std::uint32_t> cast_of;  ///< By group; none if it is not used.
  /// By group and call.
  std::vector<std::vector<std::span<const LinkId>>> contended_links;
  std::vector<std::vector<std::span<const LinkId>>> changing_links;  ///< Likewise.
  std::vector<SendingPair> pairs;                                    ///< Sorted.

 private:
  bool find_roles();
  bool find_casts();
  bool add_cast(GroupId id, std::vector<std::uint32_t> slots);
  bool time_calls(GroupId id);
  void route_pairs();
  void find_lone_groups();
  bool allow_for_changes();

  [[nodiscard]] std::uint32_t slot_of(Rank rank, GroupId group) const;
  [[nodiscard]] std::shared_ptr<const plan::Schedule> ask(GroupId id, const Cast::Call& call,
                                                          std::uint64_t count) const;

  std::unique_ptr<SoloTimer> timer_;
};

}  // namespace rankcast::engine
