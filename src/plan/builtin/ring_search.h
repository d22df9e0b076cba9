#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "base/units.h"

namespace rankcast::collectives {

/// Rings through every GPU of a mesh of direct links.
struct MeshRings {
  std::vector<std::vector<std::int32_t>> rings;
  Rate share = Rate::max();  ///< The bandwidth that the links have for each.
  bool is_full = false;      ///< Every pair has a link.

  friend auto operator<=>(const MeshRings&, const MeshRings&) = default;
};

/// Packs rings into a mesh given as bandwidths[from][to], with zero for no link. The search is
/// bounded, so it may miss the best packing, or find no ring.
MeshRings search_rings(const std::vector<std::vector<Rate>>& bandwidths);

}  // namespace rankcast::collectives
