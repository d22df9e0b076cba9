#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "base/random.h"
#include "base/units.h"
#include "workload/program.h"
#include "workload/workload.h"

namespace rankcast {

/// A graph of nodes that is handed to an engine for one rank. A batch run has one for each rank.
struct RankProgram {
  Rank rank;
  std::shared_ptr<const Program> program;
  std::vector<GroupId> groups;
  std::vector<Rank> peers;
  /// By node. Compute nodes need a time. Any other node with no_time is simulated, and with a
  /// time it is replayed.
  std::shared_ptr<const std::vector<Time>> costs;
  double compute_scale = 1;  ///< Multiplies the costs of GPU compute nodes.
  Jitter jitter;
  Time start;
};

/// The time of a GPU compute node with this id and cost.
inline Time gpu_compute_time(Time cost, double scale, const Jitter& jitter, Rank rank,
                             std::uint64_t node_id) {
  if (jitter.amplitude != 0) {
    const double draw = unit_interval(keyed_random(jitter.seed, rank.index(), node_id));
    scale *= 1 + jitter.amplitude * (2 * draw - 1);
  }
  return scaled(cost, scale);
}

}  // namespace rankcast
