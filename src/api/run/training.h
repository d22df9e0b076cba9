#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "cluster/cluster.h"
#include "rankcast/run.h"
#include "workload/workload.h"

namespace rankcast {

/// What the workload and the options say of the step. Refuses a budget that cannot be worked out.
std::optional<TrainingStep> step_of(const Workload& workload, const RunOptions& options);

TrainingResult rate_step(const TrainingStep& step, std::int64_t gpus, const GpuModel& gpu,
                         double finish_ns, const BudgetOptions& budget);

void warn_if_too_large(const TrainingStep& step, const GpuModel& gpu, Warnings& warnings);

std::string training_lines(const TrainingResult& training);

}  // namespace rankcast
