#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/inputs.h"
#include "rankcast/options.h"

namespace rankcast {

struct SynthesisOptions {
  /// The default is the TACCL topology if there is one, and else dgx-h100.
  std::optional<ClusterHandle> cluster;
  std::optional<std::uint32_t> ranks;  ///< The default is every GPU.
  /// "greedy", "forest" or "sketch". If empty, those that apply and the built-in algorithms.
  std::string method;
  /// Of the whole buffer. The default is 32 MiB, or the TACCL topology's size for each rank.
  std::optional<std::int64_t> bytes;
  /// For each rank, pair of ranks or broadcast; for `forest`, the trees of each rank.
  std::optional<std::uint32_t> chunks;
  std::uint32_t root = 0;
  std::uint64_t seed = 0;

  std::string taccl_topology;  ///< The path of TACCL's topology file.
  std::string sketch;          ///< The path of TACCL's sketch file.
  double time_limit_s = 20;    ///< For the solver of `sketch`.

  /// Whether `forest` may pin connections to paths that the router would not choose.
  bool pin_routes = true;
  /// Leaves out the built-in algorithms that MSCCL XML cannot express.
  bool messages_only = false;
  /// "msccl", "rccl" or "azure": prefers the plans that this runtime loads.
  std::string target;

  /// Called as the search goes on. It may throw to abandon it.
  std::function<void(const Progress&)> progress;
};

struct SynthesisTrial {
  std::string name;
  bool built_in = false;
  double time_us = 0;
};

struct SynthesisResult {
  PlanHandle plan;     ///< Proved correct.
  std::string method;  ///< Or the name of the built-in algorithm that won.
  std::string cluster;
  std::int64_t bytes = 0;
  std::uint32_t chunks = 0;  ///< In the whole buffer.
  double time_us = 0;        ///< Simulated, as `bench` gives it.
  double lower_bound_us = 0;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
  /// From `forest`: the throughput optimum, that of the trees it packed, and their number per rank.
  std::optional<double> optimal_algbw_gb_s;
  std::optional<double> packed_algbw_gb_s;
  std::optional<std::uint32_t> trees_per_rank;
  SynthesisTrial best_built_in;
  std::vector<SynthesisTrial> trials;  ///< The fastest first.
  std::vector<std::string> warnings;
};

/// Makes a plan for one collective on one cluster. Equal options give the same plan.
SynthesisResult synthesize(const std::string& collective, const SynthesisOptions& options = {});

std::string to_json(const SynthesisResult& result);
std::string summary(const SynthesisResult& result);

}  // namespace rankcast
