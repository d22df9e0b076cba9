#pragma once

#include <cstdint>
#include <optional>

namespace rankcast {

/// What is known of a whole training run, beyond its step.
struct BudgetOptions {
  std::optional<double> tokens;
  std::optional<double> price;  ///< Of one GPU for one hour, in any currency.
  /// Failures that stop the job, in a million GPU-hours. It needs checkpoint_seconds.
  std::optional<double> failure_rate;
  std::optional<double> checkpoint_seconds;  ///< For which a checkpoint holds the job up.
  std::optional<double> restart_seconds;     ///< From a failure until the job runs again.
};

/// What a whole training run takes. Each figure is empty unless the options give what it needs.
struct Budget {
  std::optional<double> days;  ///< With the time that failures and checkpoints take.
  std::optional<double> gpu_hours;
  std::optional<double> cost;
  std::optional<double> checkpoint_interval_s;  ///< The whole number of steps that loses least.
  std::optional<double> goodput;                ///< The share of the time whose work is kept.
};

/// What a generated training step achieves. Memory is that of the fullest GPU.
struct TrainingResult : Budget {
  std::int64_t parameters = 0;
  std::int64_t tokens = 0;
  /// Of the whole step, without recomputation, and with attention over the whole sequence.
  double model_flops = 0;
  double tokens_per_second = 0;
  /// Model FLOP utilisation, as a share of the 16-bit peak. Empty if the cluster gives no peak.
  std::optional<double> mfu;

  std::int64_t memory_bytes = 0;  ///< What the GPU must have: allocated_bytes and reserve_bytes.
  std::int64_t weight_bytes = 0;
  std::int64_t gradient_bytes = 0;
  std::int64_t optimizer_bytes = 0;
  std::int64_t activation_bytes = 0;
  std::optional<std::int64_t> capacity_bytes;  ///< Empty if the cluster gives none.

  std::int64_t other_bytes = 0;      ///< Buffers, and whatever is none of the four kinds above.
  std::int64_t allocated_bytes = 0;  ///< The peak of those five together.
  /// The allocator's slack, and the driver's and libraries' own memory.
  std::int64_t reserve_bytes = 0;
  std::optional<bool> fits;  ///< Empty if the cluster gives no capacity.

  /// As model_flops and mfu, with only the attention scores that the mask leaves.
  std::optional<double> causal_model_flops;
  std::optional<double> causal_mfu;
};

}  // namespace rankcast
