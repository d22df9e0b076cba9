#pragma once

#include <string>

#include "base/error.h"
#include "base/io/json_writer.h"
#include "cluster/cluster.h"
#include "rankcast/training.h"
#include "workload/workload.h"

namespace rankcast {

/// The workload must describe a training step. Warns if it does not fit the GPU.
TrainingResult rate_training(const Workload& workload, const GpuModel& gpu, double finish_ns,
                             Warnings& warnings);

void write_training(JsonWriter& json, const TrainingResult& training);
std::string training_lines(const TrainingResult& training);

}  // namespace rankcast
