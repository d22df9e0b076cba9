#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/inputs.h"
#include "rankcast/run.h"

namespace rankcast {

/// `cluster` names ASTRA-sim's network.yml, and `system` is required. As in ASTRA-sim,
/// `compute_scale` and `comm_scale` have no effect. `algorithm`, `compute`, `replay` and
/// `network_model` are refused, since the system file and `congestion_aware` decide those.
struct AstraOptions : RunOptions {
  bool congestion_aware = false;
  /// The path of a file of "logical-dims". It chooses the ns-3 back end, whose configuration
  /// `cluster` then names. The run writes the files that the configuration lists.
  std::string logical_topology;
  std::uint32_t marking_seed = 1;  ///< Of the ns-3 back end.
  std::uint32_t queues_per_dimension = 1;
  double injection_scale = 1;
  bool rendezvous_protocol = false;
  /// Where log.log and err.log go. Empty for no log.
  std::string logging_folder;
};

/// What ASTRA-sim prints for one rank. A time is empty if the rank has no such node.
struct AstraRank {
  std::int64_t finish_ns = 0;
  /// All the time in which the GPU does not compute: CPU work and idle time too.
  std::int64_t exposed_comm_ns = 0;
  std::optional<std::int64_t> gpu_ns;
  std::optional<std::int64_t> comm_ns;
  std::optional<std::int64_t> cpu_ns;
  std::optional<std::int64_t> remote_memory_ns;
  std::int64_t overlap_ns = 0;
  std::optional<std::int64_t> peak_memory_bytes;  ///< With track-local-mem.

  // With a roofline: averages over the compute time. The first three run from 0 to 1.
  double compute_bound = 0;
  double compute_utilization = 0;
  double memory_utilization = 0;
  double operation_intensity = 0;
};

struct AstraResult : RunResult {
  std::vector<AstraRank> statistics;  ///< By rank.
  std::string output;                 ///< ASTRA-sim's standard output.
};

/// Simulates a workload by the rules of ASTRA-sim's back ends, flaws included. The
/// warnings name each flaw that the result rests on. track-local-mem needs a workload that was
/// loaded with keep_attributes.
AstraResult run_astra(const WorkloadHandle& workload, const AstraOptions& options);
/// Loads the workload as the system file needs it.
AstraResult run_astra(const std::string& workload, WorkloadOptions reading,
                      const AstraOptions& options);

std::string summary(const AstraResult& result);

}  // namespace rankcast
