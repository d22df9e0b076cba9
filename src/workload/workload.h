#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "workload/program.h"

namespace rankcast {

/// A communicator. Plans number its members by their position here.
struct Group {
  std::string name;
  std::vector<Rank> members;
};

/// What one rank runs: a shared program, and what is the rank's own.
struct RankTrace {
  std::shared_ptr<const Program> program;
  std::vector<GroupId> groups;
  std::vector<Rank> peers;
  /// If set, one entry for each node (no_time for none), in place of Node::recorded.
  std::shared_ptr<const std::vector<Time>> recorded;
  Time start;          ///< No node starts earlier.
  std::string source;  ///< The file it came from, for messages.
  /// If set, one entry for each node, in place of the value of each Node::flops that has one.
  std::shared_ptr<const std::vector<double>> flops;
  /// The header of its file. Loaded only for conversion.
  std::shared_ptr<const Attributes> attributes;

  [[nodiscard]] Time recorded_of(std::uint32_t node) const {
    return recorded ? (*recorded)[node] : program->nodes[node].recorded;
  }
  [[nodiscard]] std::optional<double> flops_of(std::uint32_t node) const {
    const std::optional<double>& shared = program->nodes[node].flops;
    return flops && shared ? (*flops)[node] : shared;
  }
};

/// Multiplies each GPU compute time by a factor in [1 - amplitude, 1 + amplitude), drawn from
/// (seed, rank, node id).
struct Jitter {
  double amplitude = 0;
  std::uint64_t seed = 0;
  std::uint32_t first_rank = 0;  ///< In a run of several jobs, the rank that draws as rank 0.

  friend bool operator==(const Jitter&, const Jitter&) = default;
};

/// What a training step achieves, and the memory that its fullest GPU needs. Zero stands for a
/// figure that is not known.
struct TrainingStep {
  std::int64_t tokens = 0;
  std::int64_t parameters = 0;
  /// Over all ranks, without recomputation, and with attention over the whole sequence.
  double model_flops = 0;
  Bytes weight_memory;
  Bytes gradient_memory;
  Bytes optimizer_memory;
  Bytes activation_memory;
  Bytes other_memory;  ///< Allocated too: buffers, and whatever cannot be told apart.
  /// Beyond what is allocated: the allocator's slack, and the driver's and libraries' own memory.
  Bytes reserve_memory;
  double causal_model_flops = 0;  ///< As model_flops, with only the scores that the mask leaves.

  [[nodiscard]] Bytes allocated_memory() const {
    return weight_memory + gradient_memory + optimizer_memory + activation_memory + other_memory;
  }
  [[nodiscard]] Bytes memory() const { return allocated_memory() + reserve_memory; }

  friend bool operator==(const TrainingStep&, const TrainingStep&) = default;
};

struct Workload {
  std::string name;
  std::vector<RankTrace> ranks;
  std::vector<Group> groups;  ///< Indexed by GroupId.
  Jitter jitter;
  /// Figures that describe the whole step, such as tokens or model FLOPs. Conversion keeps them.
  Attributes metadata;
  std::string format;  ///< What it was read from, in words.
  std::optional<TrainingStep> training;
};

/// Far above any real cluster; a larger count is taken for a typing mistake.
inline constexpr std::uint32_t max_ranks = 1 << 22;

}  // namespace rankcast
