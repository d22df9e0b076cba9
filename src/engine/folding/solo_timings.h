#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "engine/fast/solo_timer.h"
#include "engine/folding/folding.h"
#include "engine/folding/numbering.h"
#include "engine/network/route_table.h"

namespace rankcast::folding {

/// What ranks with the same program, costs, speed and start have in common.
struct Role {
  std::vector<std::vector<std::uint32_t>> collectives;  ///< Node indices, by group slot.
  std::vector<std::vector<std::uint32_t>> sends;        ///< Likewise, by peer slot.
  std::vector<bool> talks_to;                           ///< By peer slot.
  std::vector<Bytes> simulated_bytes;                   ///< Sent, by peer slot.
};

/// A collective that a group runs once or more.
struct Call {
  std::vector<const Node*> member_nodes;
  std::uint64_t count = 0;
};

/// What groups whose members have the same roles, in the same order, have in common.
struct GroupClass {
  std::vector<Call> calls;
  std::map<const Node*, std::uint32_t> call_of;  ///< By the first member's node.
};

struct GroupTimings {
  std::uint32_t cast = none;                     ///< None if the group is not used.
  std::vector<std::uint32_t> slots;              ///< Where each member has it.
  std::vector<const plan::Schedule*> schedules;  ///< By call.
  std::vector<SoloTimes> times;                  ///< By call.
};

/// The time that every collective and message of a run takes if nothing disturbs it.
struct SoloTimings {
  explicit SoloTimings(const BatchRun& run)
      : run(run), timer(run.cluster, run.options), routes(run.cluster, run.options.rules.network) {}

  [[nodiscard]] const Role& role(Rank rank) const { return roles[role_of[rank.index()]]; }

  const BatchRun& run;
  SoloTimer timer;
  RouteTable routes;
  std::vector<Role> roles;
  std::vector<std::uint32_t> role_of;  ///< By rank.
  std::vector<GroupClass> casts;
  std::vector<GroupTimings> groups;
  /// By rank and peer slot. Not valid where no send is simulated.
  std::vector<std::vector<RouteId>> route_of;
};

/// Cheap enough to try on any run. Returns false if it has too many roles to be worth folding.
bool survey_roles(SoloTimings& timings);
/// Returns false if the members of a group disagree, or a collective's times cannot be reused.
bool survey_traffic(SoloTimings& timings);

}  // namespace rankcast::folding
