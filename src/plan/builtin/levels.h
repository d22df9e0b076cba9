#pragma once

#include <vector>

#include "plan/builtin/algorithms/phase.h"
#include "plan/builtin/group_layout.h"
#include "plan/builtin/plan_spec.h"

namespace rankcast::collectives {

/// The levels of a spec. Adds the member sets that they need to the plan.
std::vector<Level> make_levels(const GroupLayout& layout, const PlanSpec& spec, plan::Plan& plan);

/// Maps an index of the layout to the number of its block in the collective's buffer.
Mapping block_numbers(const GroupLayout& layout);

}  // namespace rankcast::collectives
