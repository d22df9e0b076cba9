#pragma once

#include <vector>

#include "plan/unroll.h"

namespace rankcast::plan {

/// The scales at which a plan is proved. Each cuts a chunk so finely that every part and window is
/// a whole number of cells. A plan without pipelines needs one; pipelines are tried with one pass,
/// a few passes, and enough passes for a fixed scratch buffer to wrap.
std::vector<Scale> scales_to_prove(const Plan& plan);

/// How many windows of `unit` bytes fit in a chunk's share of a fixed scratch buffer, if there is
/// one.
std::optional<std::int64_t> scratch_slots(const Plan& plan, Bytes unit);

}  // namespace rankcast::plan
