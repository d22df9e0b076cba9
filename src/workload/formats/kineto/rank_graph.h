#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workload/formats/kineto/profile.h"
#include "workload/program.h"

namespace rankcast::kineto {

/// A collective, send or receive whose node has yet to learn its group or peer.
struct CommNode {
  std::uint32_t node = 0;
  std::int64_t stream = 0;
  Interval time;  ///< From the rank's start.
  bool launched = false;
  CommFacts facts;
};

/// One rank's program, before it is tied to the others.
struct RankGraph {
  std::string path;
  std::int64_t rank = 0;  ///< In the recorded job.
  std::int64_t start_ns = 0;
  Time length;  ///< Up to its last event.
  Program program;
  std::vector<CommNode> communication;
  std::int64_t inferred_waits = 0;

  /// On the clock that all ranks share.
  [[nodiscard]] std::int64_t clock_ns(Time time) const { return start_ns + time.count() / 1000; }
};

/// Host time and the GPU's idle time before each operation become CPU nodes, so that a rank alone
/// replays exactly as it was recorded.
RankGraph build_rank_graph(const Profile& profile);

}  // namespace rankcast::kineto
