#pragma once

#include "api/common/execute.h"
#include "rankcast/options.h"

namespace rankcast {

/// Refuses a simulation that cannot fit in this machine's memory, and gives notice of one that
/// will take very long.
void check_run_size(const Simulation& simulation, const SimulationOptions& options);

}  // namespace rankcast
