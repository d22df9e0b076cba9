#pragma once

#include <cstdint>
#include <optional>

namespace rankcast {

/// What a generated training step achieves. Memory is that of the fullest GPU.
struct TrainingResult {
  std::int64_t parameters = 0;
  std::int64_t tokens = 0;
  double model_flops = 0;  ///< Of the whole step, without recomputation.
  double tokens_per_second = 0;
  /// Model FLOP utilisation, from 0 to 1. Empty if the cluster gives no peak.
  std::optional<double> mfu;

  std::int64_t memory_bytes = 0;  ///< The sum of the next four.
  std::int64_t weight_bytes = 0;
  std::int64_t gradient_bytes = 0;
  std::int64_t optimizer_bytes = 0;
  std::int64_t activation_bytes = 0;
  std::optional<std::int64_t> capacity_bytes;  ///< Empty if the cluster gives none.
};

}  // namespace rankcast
