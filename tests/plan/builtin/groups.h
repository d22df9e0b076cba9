#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "base/ids.h"
#include "cluster/shapes.h"

namespace rankcast::test {

inline std::vector<Rank> ranks_of(std::initializer_list<int> numbers) {
  return {numbers.begin(), numbers.end()};
}

inline std::vector<Rank> rank_range(std::uint32_t count, std::uint32_t first = 0,
                                    std::uint32_t stride = 1) {
  std::vector<Rank> ranks;
  ranks.reserve(count);
  for (std::uint32_t index = 0; index < count; ++index) {
    ranks.emplace_back(first + index * stride);
  }
  return ranks;
}

/// Nodes with a 450 GB/s reducing switch inside, and 50 GB/s for each GPU outside.
inline Cluster make_nodes(std::uint32_t gpus_per_node, std::uint32_t nodes) {
  return make_fat_tree(gpus_per_node * nodes, {}, {gpus_per_node});
}

}  // namespace rankcast::test
