#pragma once

#include <cstdint>
#include <memory>

#include "plan/synthesis/timetable.h"

namespace rankcast::synthesis {

struct MatchingStyle {
  /// A hop stays busy until its message has arrived. Equal hops then choose together, which
  /// matches better, but a hop's latency is not overlapped.
  bool lockstep = true;
  bool shuffles_receivers = false;
  /// The finish will be compared, so it is timed again without the waits of lockstep.
  bool has_rivals = true;
  std::uint64_t seed = 0;
};

/// Brings every chunk to every rank. Whenever hops into a rank fall idle, they are matched to
/// chunks that it lacks, the rarest first.
Timetable match_in_time(const Problem& problem, std::shared_ptr<const HopGraph> graph,
                        std::uint32_t chunks_per_shard, const MatchingStyle& style);

}  // namespace rankcast::synthesis
