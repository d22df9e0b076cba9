#pragma once

#include "api/common/execute.h"
#include "engine/batch/run_batch.h"
#include "rankcast/options.h"

namespace rankcast {

/// Refuses a simulation that cannot fit in this machine's memory, and gives notice of one that
/// will take very long.
void check_run_size(const Simulation& simulation, const SimulationOptions& options);

/// Gives notice of a run that its fast paths leave with half a minute of work or more.
void give_notice_if_long(const ExpectedWork& work, const SimulationOptions& options);

}  // namespace rankcast
