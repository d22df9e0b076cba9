#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"
#include "rankcast/run.h"

namespace rankcast {

/// Simulates the changes that the result of these options suggests, each alone. Returns those that
/// help and fit, the best first.
std::vector<Advice> advise(const WorkloadHandle& workload, const RunOptions& options,
                           const RunResult& result, const Cluster& cluster, Warnings& warnings);

/// A paragraph for a run's summary, after an empty line.
std::string advice_summary(const std::vector<Advice>& advice, double finish_ns);

}  // namespace rankcast
