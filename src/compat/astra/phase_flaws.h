#pragma once

#include <span>

#include "cluster/cluster.h"
#include "compat/astra/chunk_phases.h"
#include "compat/astra/flaws.h"
#include "workload/program.h"

namespace rankcast::astra {

// The flaws that a collective meets whenever it runs. `node` is an example of it.

void add_phase_flaws(const ChunkPhases& chunk_phases, const Node& node, const System& system,
                     Flaws& flaws);

/// For the congestion-unaware back end: whether a member has two messages on one link at once.
void add_sharing_flaw(const ChunkPhases& chunk_phases, const Node& node, std::span<const Axis> axes,
                      Flaws& flaws);

}  // namespace rankcast::astra
