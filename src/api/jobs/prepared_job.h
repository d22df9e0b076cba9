#pragma once

#include <string>
#include <vector>

#include "api/run/prepared_run.h"
#include "rankcast/jobs.h"
#include "results/analysis/solo_traffic.h"

namespace rankcast {

/// A job on its GPUs, with its start and its repeats in its rank programs.
struct PreparedJob {
  /// The job and the warnings must outlive it.
  PreparedJob(const Job& given, std::string name, const RunOptions& options, const Seating& seating,
              Warnings& warnings);

  [[nodiscard]] const Cluster& cluster() const { return *run.scenario.cluster; }

  const Job& job;
  std::string name;
  Time start;
  PreparedRun run;
  SoloTraffic alone;
  Time finish;  ///< In its latest simulation.
  JobResult result;
  std::vector<RankResult> ranks;
};

}  // namespace rankcast
