#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/breakdown.h"
#include "rankcast/training.h"

namespace rankcast {

/// The part of a job's delay that is put down to another job.
struct SlowingJob {
  std::string job;
  double delay_ns = 0;
};

/// The part of a job's delay that is put down to a link.
struct SlowingLink {
  std::string link;  ///< "from -> to"
  double delay_ns = 0;
  std::vector<std::string> jobs;  ///< Whose traffic it met there, the costliest first.
};

/// One of several jobs on a cluster.
struct JobResult {
  std::string name;
  std::string workload;
  std::string gpus;              ///< Such as "0-7, 16-23".
  std::uint32_t first_rank = 0;  ///< Its ranks follow those of the jobs before it.
  std::uint32_t ranks = 0;
  std::uint32_t repeats = 1;
  double start_ns = 0;
  double finish_ns = 0;  ///< On the clock that all jobs share.
  double alone_ns = 0;   ///< What it takes from the same start on the same GPUs, with no other job.
  double slowdown = 1;   ///< finish_ns - start_ns over alone_ns.
  std::vector<SlowingJob> slowed_by;  ///< The costliest first.
  std::uint64_t slowing_links = 0;
  std::vector<SlowingLink> slowed_at;      ///< The costliest 16 of those links.
  std::vector<StepPart> breakdown;         ///< Of its mean rank, from its start to its finish.
  std::optional<TrainingResult> training;  ///< For its mean step.
};

}  // namespace rankcast
