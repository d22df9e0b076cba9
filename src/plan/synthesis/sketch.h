#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "plan/synthesis/problem.h"
#include "plan/synthesis/routing.h"

namespace rankcast::synthesis {

/// A designer's limits on a plan. The default allows everything.
struct Sketch {
  using Pairs = std::set<std::pair<std::uint32_t, std::uint32_t>>;
  /// Ranks move on by `offset` within each run of `group`.
  struct Rotation {
    std::uint32_t offset = 0;
    std::uint32_t group = 1;
  };

  std::string source;  ///< Its file.
  std::uint32_t nodes = 1;
  // These hold the numbers that GPUs have within their node.
  std::optional<Pairs> inside_nodes;  ///< Without it, the cluster's own hops.
  Pairs between_nodes;
  /// By GPU: the senders through which its chunks must leave the node. Empty for any.
  std::vector<std::vector<std::uint32_t>> gateways;

  bool own_chunks_first = false;
  std::vector<Rotation> symmetries;
  std::uint32_t chunks = 1;
  Preference preference = Preference::none;
};

inline constexpr std::uint32_t most_sketch_ranks = 256;

bool sketch_implements(Collective collective);

/// Routes within the sketch by a mixed-integer program, then orders and batches, after TACCL.
/// The solver has `most_seconds` in all.
void synthesize_from_sketch(const Problem& problem, const Sketch& sketch, double most_seconds,
                            Warnings& warnings);

}  // namespace rankcast::synthesis
