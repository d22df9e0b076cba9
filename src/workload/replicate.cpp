#include "workload/replicate.h"

#include <fmt/core.h>

#include <utility>

#include "workload/describe.h"
#include "workload/layout.h"

namespace rankcast {
namespace {

Tiling tiling_like(const Group& group, std::uint32_t ranks, const std::string& source) {
  const std::vector<Rank>& members = group.members;
  if (members.empty() || group.name.empty()) {
    return {.stride = 1, .size = ranks};
  }
  const std::uint64_t stride = members.size() > 1 ? members[1].index() - members[0].index() : 1;
  bool is_regular = ranks % (members.size() * stride) == 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    is_regular = is_regular && members[i].index() == members[0].index() + i * stride;
  }
  if (!is_regular) {
    refuse(source,
           fmt::format("{} ranks cannot be divided into groups shaped like {}, of {} members",
                       ranks, describe_group(group), members.size()),
           "give --ranks a multiple of each group's size times its stride, or supply every rank's "
           "trace");
  }
  return {.stride = static_cast<std::int64_t>(stride), .size = std::ssize(members)};
}

}  // namespace

void replicate_rank(Workload& workload, Rank origin, std::uint32_t ranks) {
  RankTrace model = workload.ranks.front();
  const std::vector<GroupId> slots = std::exchange(model.groups, {});
  const std::vector<Group> model_groups = std::exchange(workload.groups, {});
  workload.ranks.assign(ranks, model);
  for (const GroupId id : slots) {
    const Group& group = model_groups[id.index()];
    add_tiled_groups(workload, group.name, tiling_like(group, ranks, model.source));
  }
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    for (Rank& peer : workload.ranks[rank].peers) {
      peer = Rank((peer.index() + rank + ranks - origin.index() % ranks) % ranks);
    }
  }
}

}  // namespace rankcast
