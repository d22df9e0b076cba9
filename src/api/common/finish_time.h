#pragma once

#include "api/common/execute.h"

namespace rankcast {

/// Executes a simulation, and notes nothing but when its last rank finishes.
Time finish_of(const Simulation& simulation, const SimulationOptions& options);

}  // namespace rankcast
