#pragma once

#include <cstdint>
#include <vector>

#include "engine/fast/ahead/recurrence.h"

namespace rankcast::engine {

/// If the recurrence consists of long rings, takes `state` through `passes` passes in a time that
/// grows with their length plus the passes. Returns the passes done: all or none.
std::int64_t advance_rings(const Recurrence& recurrence, std::vector<Time>& state,
                           std::int64_t passes);

}  // namespace rankcast::engine
