#pragma once

#include "base/error.h"
#include "plan/builtin/group_topology.h"
#include "plan/builtin/plan_spec.h"

namespace rankcast::collectives {

/// Makes every choice that `algorithm` leaves open. Where it asks for something that cannot run,
/// the default takes its place, with a warning.
PlanSpec choose_spec(const GroupTopology& topology, const Algorithm& algorithm,
                     Collective collective, Bytes whole_buffer, Warnings& warnings);

/// The same for an all-to-all whose sizes differ, which must send each block straight.
PlanSpec choose_uneven_spec(const GroupTopology& topology, const Algorithm& algorithm,
                            Warnings& warnings);

}  // namespace rankcast::collectives
