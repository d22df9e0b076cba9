#include "cluster/rank_demand.h"

#include <algorithm>
#include <numeric>

namespace rankcast {

std::uint32_t RankDemand::ranks_on_node(std::uint32_t gpus) const {
  if (count <= gpus || (tight_runs.empty() && loose_runs.empty())) {
    return gpus;
  }
  std::vector<std::uint32_t> choices(gpus);
  std::iota(choices.rbegin(), choices.rend(), 1);
  // A node holds whole runs, or an equal part of one run.
  const auto keep_aligned = [&](std::uint32_t run, bool at_any_cost) {
    const auto is_unfit = [&](std::uint32_t used) {
      return (run <= gpus ? used % run : run % used) != 0 || (!at_any_cost && 8 * used <= 7 * gpus);
    };
    if (!std::ranges::all_of(choices, is_unfit)) {
      std::erase_if(choices, is_unfit);
    }
  };
  for (const std::uint32_t run : tight_runs) {
    keep_aligned(run, run <= gpus);
  }
  for (const std::uint32_t run : loose_runs) {
    keep_aligned(run, false);
  }
  return choices.front();
}

}  // namespace rankcast
