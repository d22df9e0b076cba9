#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.h"
#include "cluster/cluster.h"

namespace rankcast::collectives {

struct Dimension {
  std::uint32_t size = 1;
  /// Its number in Cluster::dimensions. On a cluster without any, 0 is inside a node and 1 between.
  std::uint32_t of_cluster = 0;

  friend auto operator<=>(const Dimension&, const Dimension&) = default;
};

/// How a group's members lie over a cluster. Congruent groups have equal layouts.
struct GroupLayout {
  std::uint32_t members = 1;
  /// The members, with neighbours in the cluster next to each other. A member's place in this
  /// list is its index. Empty if that is member order.
  std::vector<std::int32_t> order;
  /// The digits of an index, the fastest first. Each is at least 2. A dimension of the cluster
  /// that the group fills unevenly is merged with the next.
  std::vector<Dimension> dimensions;
  /// The lengths of the runs of `order` that share a node, or a line of the first dimension.
  std::vector<std::uint32_t> node_sizes;

  /// The members that one collective joins: all, unless dimensions were left out.
  [[nodiscard]] std::uint32_t span() const;
  [[nodiscard]] std::uint32_t member_at(std::uint32_t index) const {
    return order.empty() ? index : static_cast<std::uint32_t>(order[index]);
  }
  /// The distance between the indices of neighbours in a dimension.
  [[nodiscard]] std::uint32_t stride(std::size_t dimension) const;
  /// By member, the position of its node in `node_sizes`.
  [[nodiscard]] std::vector<std::uint32_t> node_of_members() const;
  /// The rings that can each leave every node through a GPU of their own.
  [[nodiscard]] std::uint32_t node_rings() const;

  friend auto operator<=>(const GroupLayout&, const GroupLayout&) = default;
};

GroupLayout layout_of(const Cluster& cluster, std::span<const Rank> members);

/// Keeps the dimensions of the cluster whose bit is set. The collective then runs separately on
/// each run of span() indices.
GroupLayout select_dimensions(const GroupLayout& layout, std::uint32_t mask);

}  // namespace rankcast::collectives
