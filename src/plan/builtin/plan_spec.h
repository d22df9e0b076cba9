#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "plan/builtin/algorithm.h"
#include "plan/builtin/group_layout.h"
#include "plan/plan.h"

namespace rankcast::collectives {

struct LevelSpec {
  Method method = Method::ring;
  std::uint32_t window = 0;
  /// The pieces in which a chain, a tree or a switch all-reduce passes its data on.
  std::uint32_t tiles = 1;
  /// For multi_ring: the indices of a line in the order of each ring. Empty for the usual rings.
  std::vector<std::vector<std::int32_t>> rings;
  /// For a tree all-reduce of a whole group, if not zero: each of `rings` carries this many trees
  /// of nodes, which join the members at which it enters them. The nodes need not be equal.
  std::uint32_t node_trees = 0;
  /// Below those trees a node adds in its switch, and not along the ring.
  bool through_switch = false;
  /// For bruck: each line of the level takes its members in an order of its own, so that lines
  /// side by side use different links.
  bool is_shuffled = false;

  friend auto operator<=>(const LevelSpec&, const LevelSpec&) = default;
};

/// A built-in plan with every choice made. Each method must implement the collective.
struct PlanSpec {
  Collective collective = Collective::all_reduce;
  std::uint32_t root = 0;
  /// One entry for a flat plan, or one for each of the layout's dimensions.
  std::vector<LevelSpec> levels{LevelSpec{}};
  bool scatter_between_levels = true;
  Overlap overlap = Overlap::none;
  std::uint32_t slices = 1;  ///< For a rotated plan, the number of levels.
  /// A direct all-to-all works in place only at the price of a copy. All else always does.
  bool in_place = false;
  plan::Protocol protocol = plan::Protocol::simple;
  plan::Messaging messaging;
  std::uint32_t instances = 1;  ///< As in Plan.
  std::uint32_t blocks = 0;     ///< Likewise.
  /// The copies that only lay data out for the algorithm are part of its other steps.
  bool has_fused_copies = false;
  Rate connection_share = Rate::max();  ///< As in Costs.
  std::string name;                     ///< If empty, the plan is named after its methods.

  friend auto operator<=>(const PlanSpec&, const PlanSpec&) = default;
};

/// As parse_algorithm reads it.
std::string name_of(const PlanSpec& spec);

/// If the layout leaves dimensions out, the plan's collective is Collective::custom.
plan::Plan build_plan(const GroupLayout& layout, const PlanSpec& spec);

}  // namespace rankcast::collectives
