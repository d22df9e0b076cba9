#pragma once

#include <cstdint>
#include <vector>

#include "base/units.h"

namespace rankcast::collectives {

/// Packs rings that visit every GPU into a mesh of direct links, given as bandwidths[from][to],
/// with zero for no link. Each ring takes the bandwidth of the slowest link. The search is bounded,
/// so it may miss the best packing. Empty if it finds no ring.
std::vector<std::vector<std::int32_t>> search_rings(
    const std::vector<std::vector<Rate>>& bandwidths);

}  // namespace rankcast::collectives
