#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/advice.h"
#include "rankcast/analysis.h"
#include "rankcast/error.h"
#include "rankcast/inputs.h"
#include "rankcast/job_results.h"
#include "rankcast/options.h"
#include "rankcast/outputs.h"
#include "rankcast/training.h"

namespace rankcast {

struct RunOptions : SimulationOptions, OutputOptions, BudgetOptions {
  std::string remote_memory;  ///< The path of ASTRA-sim's remote-memory file.
  std::string algorithm;      ///< A built-in algorithm for every collective that no plan fits.
  std::string compute;        ///< "recorded" or "roofline".
  double compute_scale = 1;   ///< Multiplies the time of GPU compute.
  bool replay = false;        ///< Communication takes its recorded time.
  double comm_scale = 1;      ///< Multiplies recorded communication times.
  double host_scale = 1;      ///< Multiplies the time of CPU compute.
  std::string recorded_on;    ///< A cluster with the GPU that the kernels were recorded on.
  /// Over all ranks, for a workload that does not state them.
  std::optional<std::int64_t> step_tokens;
  bool advise = false;  ///< Fills RunResult::advice.
};

/// compute_ns + exposed_comm_ns + other_ns == finish_ns.
struct RankResult {
  std::uint32_t rank = 0;
  double finish_ns = 0;
  double compute_ns = 0;       ///< The GPU computes.
  double exposed_comm_ns = 0;  ///< It does not, and a collective, send or receive is open.
  double other_ns = 0;         ///< CPU work, memory accesses and idle time.
  double waiting_ns = 0;       ///< The part of exposed_comm_ns that is spent waiting for others.
  double hidden_comm_ns = 0;   ///< The part of compute_ns that overlaps communication.
};

/// The calls that one plan served on groups of one size.
struct UsedPlan {
  std::string name;
  std::string source;  ///< Its file; empty for a built-in plan.
  std::string collective;
  std::uint32_t ranks = 0;
  std::int64_t least_bytes = 0;
  std::int64_t most_bytes = 0;
  std::uint64_t calls = 0;
};

struct SkippedPlan {
  std::string name;
  std::string source;
  std::string reason;
};

struct RunResult {
  std::string workload;
  std::string cluster;
  std::uint32_t gpus = 0;
  std::string network_model;
  std::string engine;

  double finish_ns = 0;
  std::uint32_t slowest_rank = 0;  ///< The lowest rank that finishes last.
  std::vector<RankResult> ranks;
  std::optional<TrainingResult> training;  ///< Of a generated step.
  Analysis analysis;
  std::optional<std::vector<Advice>> advice;  ///< The best first.
  std::string report_html;                    ///< If keep_report was set.
  std::vector<UsedPlan> plans;
  std::vector<SkippedPlan> unused_plans;
  /// The work that the fast engine did, and the hits of its shortcuts.
  std::map<std::string, std::uint64_t> counters;
  std::vector<std::string> warnings;
  std::string recorded_gpu;  ///< That of a profile, or of RunOptions::recorded_on.
  /// By class, the time of the recorded kernels here over their time there. Empty on the same GPU.
  std::map<std::string, double> kernel_scales;
  std::vector<JobResult> jobs;  ///< Only from run_jobs.
};

/// Forecasts a workload. Throws an Error for unusable or wrong input, and for a deadlock.
RunResult run(const WorkloadHandle& workload, const RunOptions& options = {});

std::string to_json(const RunResult& result);
std::string summary(const RunResult& result);

}  // namespace rankcast
