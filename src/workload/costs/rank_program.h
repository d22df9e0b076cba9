#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "base/random.h"
#include "base/units.h"
#include "cluster/speed_history.h"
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
  std::shared_ptr<const SpeedHistory> speeds;  ///< If its GPU's speed changes during the run.
  /// The rules' overlap slowdown applies to it. Equal for rank programs that share their costs.
  bool feels_overlap = true;
};

/// With a node's id as one more key, this gives the node's jitter.
inline std::uint64_t jitter_stream(const Jitter& jitter, Rank rank) {
  return keyed_random(jitter.seed, rank.index() - jitter.first_rank);
}

/// `draw` is uniform in [0, 1), or a vector of such.
template <typename Real>
[[gnu::always_inline]] inline Real jitter_factor(const Jitter& jitter, Real draw) {
  return 1 + jitter.amplitude * (2 * draw - 1);
}

/// The time of a GPU compute node with this id and cost.
inline Time gpu_compute_time(Time cost, double scale, const Jitter& jitter, Rank rank,
                             std::uint64_t node_id) {
  if (jitter.amplitude != 0) {
    scale *= jitter_factor(jitter, unit_interval(with_key(jitter_stream(jitter, rank), node_id)));
  }
  return scaled(cost, scale);
}

}  // namespace rankcast
