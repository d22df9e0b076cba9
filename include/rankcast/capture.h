#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/inputs.h"

namespace rankcast {

struct CaptureOptions {
  std::uint32_t ranks = 1;
  std::string output;      ///< Where to save the workload: .json or .et.
  ClusterHandle cluster;   ///< The script is told that it has this cluster's GPUs.
  bool all_ranks = false;  ///< Run every rank, and not one of each class and a sample.
  std::uint32_t max_steps = 8;
  double expert_skew = 0;  ///< Expert e gets tokens in proportion to (e + 1)^-expert_skew.
  std::string costs;       ///< A Python file that declares the costs of operators.
  std::string stand_ins;   ///< The folder of the libraries; by default stand_in_folder().
  /// Told of each rank as it starts.
  std::function<void(const std::string&)> notice;
};

/// Ranks that take the same step.
struct CapturedClass {
  std::string ranks;               ///< Such as "0-255".
  std::vector<std::uint32_t> ran;  ///< Those that were run.
  std::int64_t step = 0;           ///< Which of the script's steps was kept, from 1.
  std::int64_t kernels = 0;
  std::int64_t collectives = 0;
  std::int64_t sends = 0;
  double matrix_flops = 0;  ///< In products and convolutions.
  double attention_flops = 0;
  std::int64_t allocated_bytes = 0;  ///< The peaks of PyTorch's allocator.
  std::int64_t reserved_bytes = 0;
};

struct CaptureResult {
  WorkloadHandle workload;
  std::uint32_t ranks = 0;
  std::string gpu;
  std::string torch_version;
  std::vector<CapturedClass> classes;
  std::string written;  ///< The files, in words.
  std::vector<std::string> warnings;
};

/// Runs a PyTorch training script, such as {"python", "train.py"}, without a GPU, and returns one
/// of its steps. Rank 0's output goes to standard error. Throws an Error if the script fails.
CaptureResult capture(const std::vector<std::string>& command, const CaptureOptions& options = {});
std::string to_json(const CaptureResult& result);
std::string summary(const CaptureResult& result);

}  // namespace rankcast
