#include "workload/layout.h"

#include <utility>

namespace rankcast {

std::uint32_t add_tiled_groups(Workload& workload, const std::string& name, Tiling tiling) {
  const std::int64_t ranks = std::ssize(workload.ranks);
  const auto slot = static_cast<std::uint32_t>(workload.ranks.front().groups.size());
  for (std::int64_t tile = 0; tile < ranks / tiling.size; ++tile) {
    const std::int64_t first =
        tile / tiling.stride * tiling.stride * tiling.size + tile % tiling.stride;
    Group group{tiling.size == ranks ? name : name + "." + std::to_string(tile)};
    for (std::int64_t i = 0; i < tiling.size; ++i) {
      group.members.emplace_back(first + i * tiling.stride);
      workload.ranks[group.members.back().index()].groups.emplace_back(workload.groups.size());
    }
    workload.groups.push_back(std::move(group));
  }
  return slot;
}

}  // namespace rankcast
