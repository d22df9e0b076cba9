#pragma once

#include <cstdint>
#include <span>

#include "base/units.h"
#include "cluster/cluster.h"
#include "workload/program.h"

namespace rankcast {

/// FLOPs per second in products of this type. Zero if the GPU gives none.
double stated_peak(const GpuModel& gpu, NumberType type);
/// Without a stated peak, that of the next wider type that has one, or else of the next narrower.
double peak_for(const GpuModel& gpu, NumberType type);
/// The one peak at which these kernels' FLOPs would take as long as each at its type's.
double mean_peak(std::span<const Kernel> kernels, const GpuModel& gpu);

/// One call of fused attention.
struct AttentionShape {
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t queries = 1;  ///< In one sequence, as are the keys.
  std::int64_t keys = 1;
  std::int64_t key_size = 128;  ///< Of a query too.
  std::int64_t value_size = 128;
  /// The mean number of keys that the mask leaves a query: half of them, if it is causal.
  double visible_keys = 1;
  NumberType type = NumberType::bf16;
};

Kernel attention_kernel(const AttentionShape& shape, bool backward);

// Of one launch.
double flops_of(const Kernel& kernel);
double bytes_of(const Kernel& kernel);

/// The time of kernels that run back to back. The GPU's peak figures must be known.
Time run_time(std::span<const Kernel> kernels, const GpuModel& gpu);
/// The time that the host takes to issue them.
Time issue_time(std::span<const Kernel> kernels, const GpuModel& gpu);

}  // namespace rankcast
