#pragma once

#include <string>
#include <vector>

#include "plan/lower.h"

namespace rankcast::chakra_plan {

/// The contents of each rank's file, in the sized form that ASTRA-sim runs. `costs` gives
/// reductions and copies their durations. `xml`, the same plan as MSCCL XML, goes into the metadata
/// of rank 0 if it is not empty. The plan must be correct; what sends and receives cannot express
/// is refused.
std::vector<std::string> write_plan(const plan::Plan& plan, Bytes whole_buffer,
                                    const plan::Costs& costs, const std::string& xml);

}  // namespace rankcast::chakra_plan
