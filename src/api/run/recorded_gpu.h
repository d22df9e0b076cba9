#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/error.h"
#include "cluster/cluster.h"
#include "rankcast/run.h"
#include "workload/workload.h"

namespace rankcast {

/// If `options` name no cluster, gives them the one whose GPU the workload was recorded on.
RunOptions on_recorded_gpu(RunOptions options, const Workload& workload);

struct MovedWorkload {
  std::shared_ptr<const Workload> workload;
  std::string recorded_gpu;
  std::map<std::string, double> scales;  ///< As RunResult::kernel_scales.
};

/// Rescales recorded kernel times to `gpu`, if that and the recorded GPU are known and differ.
MovedWorkload move_to_gpu(const std::shared_ptr<const Workload>& workload,
                          const RunOptions& options, const GpuModel& gpu, Warnings& warnings);

}  // namespace rankcast
