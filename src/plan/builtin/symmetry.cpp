#include "plan/builtin/symmetry.h"

#include <bit>

#include "cluster/builder.h"

namespace rankcast::collectives {
namespace {

bool is_all_at_once(const LevelSpec& level) {
  return level.method == Method::direct && level.window == 0;
}

/// Appends the digits whose shifts map a level onto itself. Returns false if there are none.
bool add_digits(const LevelSpec& level, std::uint32_t size, Collective collective,
                std::vector<std::uint32_t>& digits) {
  switch (level.method) {
    case Method::halving_doubling:
      if (collective != Collective::barrier) {
        // Partners differ in one bit. A barrier's lie a fixed distance ahead, as in a ring.
        digits.insert(digits.end(), std::countr_zero(size), 2);
        return std::has_single_bit(size);
      }
      [[fallthrough]];
    case Method::ring:
    case Method::multi_ring:
    case Method::direct:
    case Method::pairwise:
    case Method::bruck:
      digits.push_back(size);
      return level.rings.empty() && !level.is_shuffled;
    default:
      return false;
  }
}

std::vector<std::uint32_t> shifted_digits(const GroupLayout& layout, const PlanSpec& spec) {
  std::vector<std::uint32_t> digits;
  const LevelSpec& first = spec.levels.front();
  if (spec.levels.size() == 1 && !is_all_at_once(first)) {
    const bool follows_nodes = first.method == Method::multi_ring && layout.node_rings() > 1;
    return !follows_nodes && add_digits(first, layout.members, spec.collective, digits)
               ? digits
               : std::vector<std::uint32_t>();
  }
  for (std::size_t number = 0; number < layout.dimensions.size(); ++number) {
    const LevelSpec& level = spec.levels.size() == 1 ? first : spec.levels[number];
    if (!add_digits(level, layout.dimensions[number].size, spec.collective, digits)) {
      return {};
    }
  }
  return digits;
}

}  // namespace

std::optional<plan::Symmetry> symmetry_of(const Cluster& cluster, const GroupLayout& layout,
                                          const PlanSpec& spec) {
  if (has_root(spec.collective) || spec.collective == Collective::sendrecv || layout.members < 2 ||
      layout.span() != layout.members) {
    return std::nullopt;
  }
  plan::Symmetry symmetry{.is_total = spec.levels.size() == 1 && is_all_at_once(spec.levels[0])};
  if (cluster.library) {
    // Lanes that wait for the first pay for that, so they would be unlike it.
    const bool starts_all_lanes = spec.collective == Collective::alltoall && !spec.in_place;
    const bool follows_nodes =
        cluster.dimensions.size() < 2 || cluster.dimensions == dimensions_of_nodes(cluster);
    symmetry.is_total = symmetry.is_total && starts_all_lanes && follows_nodes;
  } else if (layout.order.empty() && layout.members == cluster.gpus.size() &&
             // Members cut a rotated copy in different places, and so round its time differently.
             (symmetry.is_total || cluster.costs.copy_rate == Rate::max())) {
    symmetry.digits = shifted_digits(layout, spec);
  }
  return symmetry.is_total || !symmetry.digits.empty() ? std::optional(symmetry) : std::nullopt;
}

}  // namespace rankcast::collectives
