#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/options.h"

namespace rankcast {

/// Each of `plans` and `algorithms` is a candidate. With neither, the default choice is timed.
struct BenchOptions : SimulationOptions {
  /// The default is a plan's own rank count, or else every GPU of the cluster.
  std::optional<std::uint32_t> ranks;
  std::vector<std::string> algorithms;
  /// Sizes are of the whole buffer, as in nccl-tests.
  std::int64_t min_bytes = std::int64_t{32} << 20;
  std::optional<std::int64_t> max_bytes;  ///< The default is min_bytes.
  double step_factor = 2;
  std::uint32_t root = 0;
};

struct BenchRow {
  std::int64_t bytes = 0;
  double time_us = 0;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
  std::string algorithm;  ///< What ran.
  std::string candidate;  ///< What was asked for: a plan's name, an algorithm or "auto".
  std::uint32_t ranks = 0;
  bool best = false;         ///< No candidate is faster at this size.
  std::string bound;         ///< What limits it most: "blocks", "link", "slots" or "latency".
  std::uint32_t blocks = 0;  ///< The thread blocks that it takes on a GPU; 0 without a library.
};

struct BenchResult {
  std::string collective;
  std::string cluster;
  std::string network_model;
  std::vector<std::string> candidates;  ///< Distinct names.
  std::vector<BenchRow> rows;           ///< By size, then by candidate.
  std::vector<std::string> warnings;
};

/// Times one collective, alone on the cluster, at each size.
BenchResult bench(const std::string& collective, const BenchOptions& options = {});

std::string to_json(const BenchResult& result);
std::string summary(const BenchResult& result);

}  // namespace rankcast
