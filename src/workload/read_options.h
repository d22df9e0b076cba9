#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"

namespace rankcast {

// Limits on one node, far above real use, that keep later sums from overflowing.
inline constexpr Bytes max_transfer{std::int64_t{1} << 44};
inline constexpr Bytes max_traffic{std::int64_t{1} << 60};
inline constexpr double min_kernel_speed = 0.001;
inline constexpr double max_kernel_speed = 1000;
inline constexpr double max_flops = 1e30;
inline constexpr std::int32_t max_gemm_side = 0x7fff'ffff;

struct ReadOptions {
  /// Empty for the comm_group.json beside the rank files, if there is one.
  std::string groups_file;
  /// For a text workload, or for one rank's trace that stands for all.
  std::optional<std::uint32_t> ranks;
  /// Of the times in a JSON workload that does not state its unit. The default is a nanosecond.
  std::optional<Time> time_unit;
  /// Loads the attributes that only conversion needs.
  bool keep_attributes = false;
  std::string kernels_file;     ///< The user's patterns for KernelClassifier.
  std::string kernel_patterns;  ///< Its text, which read_workload fills in.
  /// The group of a profile that grows with `ranks`, or "none". Empty if it is to be found.
  std::string data_parallel;
  /// Of the elements that symbolic_tensor_graph counts.
  std::optional<double> element_bytes;
  /// Chakra nodes mean what they do to ASTRA-sim, and nothing is inferred.
  bool as_written = false;
};

}  // namespace rankcast
