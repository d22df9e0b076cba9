#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "rankcast/inputs.h"
#include "rankcast/run.h"

namespace rankcast {

/// A workload that runs beside others.
struct Job {
  WorkloadHandle workload;
  std::string name;  ///< Empty for that of the workload.
  /// "packed" (the default), "spread", "random", or the GPUs' numbers, such as "0-7,16-23".
  std::string gpus;
  double start_ns = 0;
  std::uint32_t repeats = 1;      ///< Each rank starts its next step when it has ended the last.
  std::vector<PlanHandle> plans;  ///< They come before those of RunOptions.
  std::string algorithm;          ///< Empty for that of RunOptions.
  std::string place;              ///< Where it is written, for errors.
};

struct JobSet {
  std::vector<Job> jobs;
  std::uint64_t seed = 0;  ///< Of random placement.
  std::string name = "jobs";
  std::shared_ptr<const InputFiles> files;  ///< What it was read from. May be null.
};

/// Whether `run` takes this path for a jobs file and not for a workload.
bool is_jobs_file(const std::string& path);

/// Reads a jobs file with its workloads and plans. A job's own keys replace `reading`.
JobSet load_jobs(const std::string& path, const WorkloadOptions& reading = {});

/// Forecasts the jobs on one cluster, together and each alone, and fills RunResult::jobs. The ranks
/// are those of all jobs in order, on the shared clock. RunResult::analysis stays empty.
RunResult run_jobs(const JobSet& jobs, const RunOptions& options = {});

}  // namespace rankcast
