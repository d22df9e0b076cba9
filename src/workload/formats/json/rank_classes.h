#pragma once

#include <cstdint>
#include <vector>

#include "workload/formats/json/spec.h"

namespace rankcast::trace_json {

/// Ranks that run the same nodes of a program, with the same sizes.
struct RankClass {
  struct Member {
    std::uint32_t node = 0;
    std::uint32_t group_position = 0;  ///< Zero unless the node varies by group.
  };

  std::vector<Rank> ranks;
  std::vector<Member> nodes;
};

/// Costs about as much as the distinct rank sets and group lists hold, not nodes x ranks.
std::vector<RankClass> classify_ranks(const WorkloadSpec& workload, const ProgramSpec& program,
                                      const RankLookup& ranks);

}  // namespace rankcast::trace_json
