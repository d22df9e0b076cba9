#pragma once

#include <optional>

#include "api/common/execute.h"
#include "base/units.h"
#include "rankcast/run.h"

namespace rankcast {

/// Reads OutputOptions::free_network, so call it before long work.
bool wants_free_network(const Simulation& simulation, const OutputOptions& options);

/// The finish of the same rank programs if collectives and messages took no time. Ranks still wait
/// for one another. Empty if that order of events deadlocks, as it can with one communication slot.
std::optional<Time> free_network_finish(const Simulation& simulation,
                                        const SimulationOptions& options);

}  // namespace rankcast
