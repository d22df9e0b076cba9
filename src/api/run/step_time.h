#pragma once

#include <cstdint>

#include "api/common/scenario.h"
#include "rankcast/run.h"

namespace rankcast {

/// prepare_run, with the rules that a generated step adds.
Scenario prepare_generated(const RunOptions& options, const RankDemand& ranks, Warnings& warnings);

/// The finish that `run` gives, with no analysis, no second run and no outputs.
Time step_time(const WorkloadHandle& workload, const RunOptions& options, Warnings& warnings);

}  // namespace rankcast
