#pragma once

#include <cstdint>
#include <vector>

#include "compat/capture/survey.h"

namespace rankcast::recording {

/// Ranks that share a program.
struct RankKind {
  std::vector<Rank> ranks;
  std::vector<Rank> ran;
  SharedOutcome outcome;
  Bytes allocated;  ///< The highest among those that ran.
  Bytes reserved;
};

struct Assembly {
  Workload workload;  ///< Not yet validated.
  std::vector<RankKind> kinds;
};

/// Gives each rank the step of the one that stands for it, with groups and peers shifted to suit.
Assembly assemble(const Survey& survey, std::uint32_t ranks);

}  // namespace rankcast::recording
