#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "cluster/router.h"
#include "plan/builtin/group_layout.h"

namespace rankcast::collectives {

enum class Wiring : std::uint8_t {
  switched,  ///< Each member has one way in and out, to all the others.
  full,      ///< Each pair has a link of its own.
  ring,
  line,  ///< Any other links that run from GPU to GPU.
};

/// What a few sample routes show of the links among some members.
struct LinkProfile {
  Wiring wiring = Wiring::switched;
  Time latency;  ///< Between neighbours, or through a switch to the farthest.
  Rate bandwidth = Rate::max();
  /// What a member gets by sending to all the others at once, if that is far more than in a ring:
  /// a dragonfly has separate links to each other group. Otherwise zero.
  Rate spread_bandwidth;
  bool reduces = false;    ///< They share a switch that can multicast and add.
  bool own_links = false;  ///< They leave a GPU by another link than the first dimension does.

  friend auto operator<=>(const LinkProfile&, const LinkProfile&) = default;
};

/// All that the choice of an algorithm knows of a group.
struct GroupTopology {
  GroupLayout layout;
  LinkProfile whole;
  std::vector<LinkProfile> dimensions;
  Rate first_hop = Rate::max();      ///< The bandwidth between the first two indices.
  bool first_hop_is_direct = false;  ///< It passes no switch or NIC.
  /// The separate ways from the first node to the second: its NICs, as far as the group uses them.
  std::uint32_t exits = 1;
  /// Rings over the first dimension that share no cable, if its GPUs are joined in a mesh.
  std::vector<std::vector<std::int32_t>> node_rings;

  friend auto operator<=>(const GroupTopology&, const GroupTopology&) = default;
};

GroupTopology survey(const Cluster& cluster, Router& router, std::span<const Rank> members,
                     GroupLayout layout);

}  // namespace rankcast::collectives
