#pragma once

#include <string>

#include "base/error.h"
#include "cluster/cluster.h"
#include "rankcast/training.h"
#include "workload/workload.h"

namespace rankcast {

/// The workload must describe a training step. Warns if it does not fit the GPU.
TrainingResult rate_training(const Workload& workload, const GpuModel& gpu, double finish_ns,
                             Warnings& warnings);

std::string training_lines(const TrainingResult& training);

}  // namespace rankcast
