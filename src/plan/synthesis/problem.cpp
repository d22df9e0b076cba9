#include "plan/synthesis/problem.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rankcast::synthesis {

void check_transfers(const Problem& problem, double transfers) {
  if (transfers > most_transfers) {
    refuse(
        problem.cluster.name,
        fmt::format("a plan for {} would have about {:.3g} transfers, and at most {} can be proved",
                    counted(problem.ranks(), "rank"), transfers,
                    counted(static_cast<std::int64_t>(most_transfers), "transfer")),
        "use fewer ranks or fewer --chunks");
  }
}

}  // namespace rankcast::synthesis
