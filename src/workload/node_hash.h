#pragma once

#include <cstdint>

#include "workload/trace_builder.h"

namespace rankcast {

/// Covers all that ranks must have in common to share a node. That leaves out its group or peer,
/// its recorded time and the value of its FLOP count.
std::uint64_t shared_part_hash(const Node& node, const NodeLinks& links);

}  // namespace rankcast
