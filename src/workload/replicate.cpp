#include "workload/replicate.h"

#include <fmt/core.h>

#include "workload/describe.h"

namespace rankcast {
namespace {

/// Groups of `size` members, `stride` apart, that together hold each rank once.
struct Tiling {
  std::uint32_t size = 1;
  std::uint32_t stride = 1;

  [[nodiscard]] std::uint32_t group_of(std::uint32_t rank) const {
    return rank / (size * stride) * stride + rank % stride;
  }
};

Tiling tiling_like(const Group& group, std::uint32_t ranks, const std::string& source) {
  const std::vector<Rank>& members = group.members;
  if (members.empty()) {
    return {ranks, 1};
  }
  const std::uint64_t stride = members.size() > 1 ? members[1].index() - members[0].index() : 1;
  bool is_regular = ranks % (members.size() * stride) == 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    is_regular = is_regular && members[i].index() == members[0].index() + i * stride;
  }
  if (!is_regular) {
    refuse(source,
           fmt::format("{} ranks cannot be divided into groups shaped like {}, of {} members", ranks,
                       describe_group(group), members.size()),
           "give --ranks a multiple of each group's size times its stride, or supply every rank's "
           "trace");
  }
  return {static_cast<std::uint32_t>(members.size()), static_cast<std::uint32_t>(stride)};
}

}  // namespace

void replicate_rank(Workload& workload, Rank origin, std::uint32_t ranks) {
  const RankTrace model = workload.ranks.front();
  const std::vector<Group> model_groups = std::move(workload.groups);
  workload.groups.clear();
  workload.ranks.assign(ranks, model);
  for (std::size_t slot = 0; slot < model.groups.size(); ++slot) {
    const Group& group = model_groups[model.groups[slot].index()];
    const Tiling tiling = tiling_like(group, ranks, model.source);
    const std::size_t first = workload.groups.size();
    for (std::uint32_t copy = 0; copy < ranks / tiling.size; ++copy) {
      workload.groups.push_back(
          {tiling.size == ranks ? group.name : fmt::format("{}.{}", group.name, copy), {}});
    }
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      const GroupId id(first + tiling.group_of(rank));
      workload.groups[id.index()].members.emplace_back(rank);
      workload.ranks[rank].groups[slot] = id;
    }
  }
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    for (Rank& peer : workload.ranks[rank].peers) {
      peer = Rank((peer.index() + rank + ranks - origin.index() % ranks) % ranks);
    }
  }
}

}  // namespace rankcast
