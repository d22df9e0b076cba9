#include "api/search/column.h"

#include <algorithm>

#include "workload/group_role.h"

namespace rankcast::layouts {
namespace {

bool joins_replicas(const Group& group) {
  const auto role = role_of_group(group.name);
  return role == GroupRole::data || role == GroupRole::pipeline;
}

/// The members that lie outside the group's longest run within one node.
std::int64_t members_astray(const Group& group, const Cluster& cluster) {
  std::int64_t longest = 0;
  std::int64_t run = 0;
  std::uint32_t node = 0;
  for (const Rank member : group.members) {
    const std::uint32_t own = cluster.gpu(cluster.gpu_of(member)).node;
    run = own == node ? run + 1 : 1;
    node = own;
    longest = std::max(longest, run);
  }
  return std::ssize(group.members) - longest;
}

std::int64_t worst_place(const Workload& workload, const Cluster& cluster, std::int64_t places) {
  std::vector<std::int64_t> astray(static_cast<std::size_t>(places));
  for (const Group& group : workload.groups) {
    if (const std::int64_t count = joins_replicas(group) ? 0 : members_astray(group, cluster)) {
      for (const Rank member : group.members) {
        astray[member.index() % astray.size()] += count;
      }
    }
  }
  return std::ranges::max_element(astray) - astray.begin();
}

}  // namespace

Column::Column(const generator::Setup& setup, const Cluster& cluster, SoloFloors& floors)
    : stage_ranks_(setup.stage_ranks()) {
  Workload workload;
  workload.ranks.resize(static_cast<std::size_t>(setup.ranks()));
  axes_.emplace(setup, workload);
  // With skew the first place has the busiest experts. Without, every place has the same work.
  place_ = setup.options.expert_skew > 0 ? 0 : worst_place(workload, cluster, stage_ranks_);
  for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
    std::vector<Slot>& slots = slots_.emplace_back();
    for (const GroupId id : workload.ranks[rank(stage).index()].groups) {
      const Group& group = workload.groups[id.index()];
      slots.push_back({floors.id_of(group), joins_replicas(group)});
    }
  }
}

}  // namespace rankcast::layouts
