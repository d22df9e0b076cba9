#include "api/common/demand.h"

#include <algorithm>

#include "workload/group_role.h"

namespace rankcast {

RankDemand demand_of(const Workload& workload) {
  return workload.training ? demand_of_step(workload)
                           : RankDemand(static_cast<std::uint32_t>(workload.ranks.size()));
}

RankDemand demand_of_step(const Workload& workload) {
  RankDemand demand(static_cast<std::uint32_t>(workload.ranks.size()));
  for (const GroupId id : workload.ranks.front().groups) {
    const Group& group = workload.groups[id.index()];
    const auto role = role_of_group(group.name);
    if (!role || role == GroupRole::pipeline || group.members.size() < 2) {
      continue;
    }
    // Groups with a stride interleave, and together fill a run.
    const std::size_t run = group.members[1].index() * group.members.size();
    if (run > 0 && demand.count % run == 0) {
      (role == GroupRole::data ? demand.loose_runs : demand.tight_runs)
          .push_back(static_cast<std::uint32_t>(run));
    }
  }
  std::ranges::sort(demand.tight_runs);
  std::ranges::sort(demand.loose_runs);
  demand.loose_runs.push_back(demand.count);  // Equal nodes, if nothing speaks against it.
  return demand;
}

}  // namespace rankcast
