#pragma once

#include "engine/sweep/sweep_plan.h"

namespace rankcast::engine {

/// Gives each step, still in the order of nodes, its segment and its gate, and fills in the
/// plan's segments but for their steps and rows. A compute step becomes `overlapped` if it cannot
/// be sure to know all collectives beside it when its segment runs.
void cut_into_segments(SweepPlan& plan);

}  // namespace rankcast::engine
