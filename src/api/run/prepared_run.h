#pragma once

#include <vector>

#include "api/common/execute.h"
#include "api/common/scenario.h"
#include "api/run/recorded_gpu.h"
#include "rankcast/run.h"

namespace rankcast {

/// Where a workload runs on a cluster that is built for more than it alone.
struct Seating {
  RankDemand cluster_ranks;
  std::vector<GpuId> gpus;  ///< By rank. If they ascend, groups may be arranged on sites.
};

/// A workload with all that its options make of it.
struct PreparedRun {
  /// The workload and the warnings must outlive it.
  PreparedRun(const WorkloadHandle& handle, const RunOptions& given, Warnings& warnings,
              const Seating* seating = nullptr);

  Simulation simulation();

  const Workload& workload;
  RunOptions options;
  Scenario scenario;
  MovedWorkload moved;
  std::vector<RankProgram> rank_programs;
  collectives::Selector selector;
};

/// With the workload's ranks where a run puts them. `seating` may be null.
Scenario seated_scenario(const Workload& workload, const RunOptions& options,
                         const Seating* seating, Warnings& warnings);

}  // namespace rankcast
