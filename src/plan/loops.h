#pragma once

#include <cstdint>
#include <vector>

#include "plan/plan.h"

namespace rankcast::plan {

/// Whether every pass of the loop at `depth` with this body is timed alike, so that it can stay a
/// loop in a schedule: only offsets change, and it has no dependency, port or packet.
bool is_steady(const std::vector<Step>& body, std::uint32_t depth);

/// The steps of all members with loops unrolled, found without unrolling them. Inner loops are
/// taken to be as long as in the first pass.
std::int64_t estimate_steps(const Plan& plan, bool keep_steady_loops);

/// The steps of one pass of `body`. `indices` holds the loops around it, and is left as it was.
std::int64_t count_steps(const std::vector<Step>& body, std::uint32_t member,
                         std::vector<std::int64_t>& indices, bool keep_steady_loops);

}  // namespace rankcast::plan
