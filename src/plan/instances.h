#pragma once

#include <cstdint>

#include "plan/plan.h"

namespace rankcast::plan {

/// The thread blocks on the GPU that has the most.
std::uint32_t blocks_of(const Plan& plan);

/// The most instances with which every runtime's loader still takes the plan, if it may have this
/// many thread blocks on a GPU. At least 1.
std::uint32_t most_instances(const Plan& plan, std::uint32_t blocks);

/// The same plan with a lane, channels and chunks of its own for each instance, as files need it.
/// The plan has no ports, packets or pipelines if it has several instances.
Plan with_instances_written_out(const Plan& plan);

}  // namespace rankcast::plan
