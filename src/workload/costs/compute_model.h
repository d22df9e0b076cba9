#pragma once

#include <span>

#include "base/units.h"
#include "cluster/cluster.h"
#include "workload/program.h"

namespace rankcast {

// Of one launch.
double flops_of(const Kernel& kernel);
double bytes_of(const Kernel& kernel);

/// The time of kernels that run back to back. The GPU's peak figures must be known.
Time run_time(std::span<const Kernel> kernels, const GpuModel& gpu);
/// The time that the host takes to issue them.
Time issue_time(std::span<const Kernel> kernels, const GpuModel& gpu);

}  // namespace rankcast
