#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/collective.h"
#include "plan/builtin/algorithms/lane_builder.h"

namespace rankcast::collectives {

using Mapping = std::function<Expr(const Expr&)>;

/// One way round a level: the position at each place of the ring, and its inverse.
struct RingOrder {
  Mapping position_at;
  Mapping place_of;
};

/// How the places of a level's rings fall into nodes of any sizes, for trees of nodes.
struct LevelNodes {
  std::int64_t trees = 0;  ///< On each ring. Zero if the level does not follow nodes.
  bool through_switch = false;
  std::int64_t count = 0;
  Mapping node_of;
  Mapping first_place_of;  ///< Of each node, and of one past the last.
};

/// The members that work together in a phase: the whole group, or each line of one dimension.
struct Level {
  std::int64_t size = 1;
  Expr position;
  Mapping member_at;
  Expr member_set;               ///< Into Plan::member_sets, for reduction in a switch.
  std::vector<RingOrder> rings;  ///< For the ring algorithms, one for each channel.
  std::int64_t node_size = 1;    ///< For merged rings: the places of rings[0] that share a node.
  LevelNodes nodes;
  std::optional<RingOrder> shuffle;  ///< See LevelSpec::is_shuffled.
};

/// One collective on one level. The source is left as it is, unless the regions overlap in the
/// way of an in-place call, which all but a direct all-to-all allow.
struct Phase {
  Collective collective = Collective::all_reduce;
  const Level* level = nullptr;
  Region source;
  Region destination;
  /// Of the whole region for all-reduce, broadcast and reduce, and otherwise of one position's
  /// block. It is a multiple of what the algorithm divides it by.
  std::int64_t chunks = 1;
  std::int64_t root = 0;  ///< A position.
  /// What the member would only copy for itself already lies in the destination.
  bool own_part_placed = false;
  /// Whether a switch phase needs its barrier before and after, or its neighbours provide for that.
  bool barrier_before = true;
  bool barrier_after = true;
  std::uint32_t window = 0;
  std::int64_t tiles = 1;
  std::uint32_t channel = 0;  ///< The first of those that the phase may use.
  std::uint32_t semaphore_family = 0;

  [[nodiscard]] std::int64_t size() const { return level->size; }
  [[nodiscard]] const Expr& position() const { return level->position; }
  /// The position `distance` further on, going round.
  [[nodiscard]] Expr ahead(const Expr& distance) const { return (position() + distance) % size(); }
  [[nodiscard]] Expr behind(const Expr& distance) const { return (position() - distance) % size(); }
  /// The connection to or from a position.
  [[nodiscard]] plan::Operand link(const Expr& other, std::uint32_t extra_channel = 0) const;
};

void add_ring(LaneBuilder& builder, const Phase& phase);
void add_merged_rings(LaneBuilder& builder, const Phase& phase);
void add_direct(LaneBuilder& builder, const Phase& phase);
void add_halving_doubling(LaneBuilder& builder, const Phase& phase);
/// The rooted collectives of halving-doubling.
void add_binomial(LaneBuilder& builder, const Phase& phase);
void add_bruck(LaneBuilder& builder, const Phase& phase);
void add_tree(LaneBuilder& builder, const Phase& phase);
/// An all-reduce by trees of nodes.
void add_node_trees(LaneBuilder& builder, const Phase& phase);
void add_in_switch(LaneBuilder& builder, const Phase& phase);

/// An all-reduce as a reduce-scatter and an all-gather, both written by `add`.
void scatter_then_gather(LaneBuilder& builder, const Phase& phase,
                         void (&add)(LaneBuilder&, const Phase&));

void copy_own_part(LaneBuilder& builder, const Phase& phase, const Region& from, const Region& to);
/// Copies the level's blocks so that the one at `first` comes first.
void copy_rotated(LaneBuilder& builder, const Phase& phase, const Region& from, const Region& to,
                  const Expr& first);
/// Ends an all-to-all that has brought the block of the position j behind to `arrived` + j.
void copy_arrivals(LaneBuilder& builder, const Phase& phase, const Region& arrived);

/// One round of a barrier: signals the position `distance` ahead and waits for the one behind.
void pass_token(LaneBuilder& builder, const Phase& phase, std::int64_t semaphore,
                const Expr& distance);
/// Every position signals every other.
void add_direct_barrier(LaneBuilder& builder, const Phase& phase);
/// The dissemination barrier, in ceil(log2 size) rounds.
void add_logarithmic_barrier(LaneBuilder& builder, const Phase& phase);

}  // namespace rankcast::collectives
