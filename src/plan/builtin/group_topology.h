#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cluster/router.h"
#include "plan/block_model.h"
#include "plan/builtin/group_layout.h"
#include "plan/builtin/ring_search.h"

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
  Rate lone_bandwidth = Rate::max();  ///< Through a switch, with no other member sending.
  /// Of a whole group through switches: when all send to the member half way round.
  Rate far_bandwidth = Rate::max();
  /// What a member gets by sending to all the others at once, if that is far more than in a ring:
  /// a dragonfly has separate links to each other group. Otherwise zero.
  Rate spread_bandwidth;
  /// A member can send to all the others at once, without its messages piling up on a few links.
  bool fans_out = false;
  bool reduces = false;    ///< They share a switch that can multicast and add.
  bool own_links = false;  ///< They leave a GPU by another link than the first dimension does.

  friend auto operator<=>(const LinkProfile&, const LinkProfile&) = default;
};

/// What the library finds of a group's nodes. Empty on a cluster without one.
struct NodeTopology {
  plan::TypicalRoutes routes;
  Rate bandwidth = Rate::max();  ///< Between two GPUs of a node.
  bool reduces = false;          ///< Each node has a switch that can multicast and add.
  /// For each NIC that the smallest node can use, the first of a node's indices that it serves.
  std::vector<std::int32_t> rails{0};
  /// By size, for nodes whose GPUs are joined by direct links.
  std::map<std::uint32_t, MeshRings> meshes;

  friend auto operator<=>(const NodeTopology&, const NodeTopology&) = default;
};

/// All that the choice of an algorithm knows of a group.
struct GroupTopology {
  GroupLayout layout;
  LinkProfile whole;
  std::vector<LinkProfile> dimensions;
  Rate first_hop = Rate::max();  ///< The bandwidth between the first two indices.
  NodeTopology nodes;

  friend auto operator<=>(const GroupTopology&, const GroupTopology&) = default;
};

GroupTopology survey(const Cluster& cluster, Router& router, std::span<const Rank> members,
                     GroupLayout layout);

}  // namespace rankcast::collectives
