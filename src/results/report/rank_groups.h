#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ids.h"
#include "results/analysis/accounting.h"
#include "workload/costs/rank_program.h"

namespace rankcast::report {

/// Narrows `chosen` (by rank; empty for all) to ranks with about `most_nodes` nodes in all: one
/// for each program first, and then a sample. Returns whether it left any out.
bool sample_ranks(std::span<const RankProgram> rank_programs, std::size_t ranks,
                  std::size_t most_nodes, std::vector<bool>& chosen);

struct LikeRanks {
  std::vector<std::vector<Rank>> groups;  ///< Each in ascending order, and likewise their firsts.
  /// A member's finish, compute and exposed communication are within this share of the step time
  /// of its group's first member's.
  double tolerance = 0;
};

/// Groups ranks that spend their time alike, as finely as `most_groups` allows. Ranks that run
/// different programs stay apart, if there are few programs.
LikeRanks group_like_ranks(std::span<const Rank> ranks, const Accounting& accounting,
                           std::span<const RankProgram> rank_programs, std::size_t most_groups);

/// "0-7, 16, 24", cut short if long.
std::string describe_ranks(std::span<const Rank> ranks);

}  // namespace rankcast::report
