#pragma once

#include "cluster/library_model.h"
#include "plan/builtin/group_topology.h"
#include "plan/builtin/library/library_tuning.h"
#include "plan/builtin/plan_spec.h"

// The library's algorithms as plans, with its own channels and chunk sizes.

namespace rankcast::collectives {

Communicator communicator_of(const LibraryModel& library, const GroupTopology& topology);

PlanSpec library_collective(const LibraryModel& library, const GroupTopology& topology,
                            LibraryPick pick, Collective collective, Bytes whole_buffer);

/// All-to-all, gather, scatter and sendrecv, which the library runs as plain sends.
PlanSpec library_exchange(const LibraryModel& library, const GroupTopology& topology,
                          Collective collective, Bytes whole_buffer);

}  // namespace rankcast::collectives
