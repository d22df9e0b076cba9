#pragma once

#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

bool greedy_implements(Collective collective);

/// Matches links to chunks in simulated time, after TACOS. An all-to-all's chunks are routed
/// against each other's load, relayed by other ranks, and then ordered.
void synthesize_greedy(const Problem& problem);

}  // namespace rankcast::synthesis
