#pragma once

#include <cstdint>

#include "base/error.h"
#include "workload/workload.h"

namespace rankcast {

/// Lets the only trace of `workload`, recorded on `origin`, stand for `ranks` ranks. Each rank gets
/// groups of the same size and stride as the origin's, and peers at the same distance. A group
/// without members becomes all ranks.
void replicate_rank(Workload& workload, Rank origin, std::uint32_t ranks);

}  // namespace rankcast
