#pragma once

#include <vector>

#include "engine/fast/ahead/run_ahead.h"

namespace rankcast::engine {

/// On a network without contention, a member's end is the latest of each member's start plus a
/// constant. Returns those constants, by starting and then by ending member, or nothing if some
/// member can end before another has started. The schedule's counters must stay ordered.
std::vector<Time> find_start_lags(Context& context, TimingCache& timing);

}  // namespace rankcast::engine
