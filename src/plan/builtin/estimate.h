#pragma once

#include <cstdint>
#include <limits>

#include "plan/builtin/group_topology.h"
#include "plan/builtin/plan_spec.h"

// Latency-bandwidth formulas. They only rank the choices: every reported time is simulated.

namespace rankcast::collectives {

/// A collective on one level.
struct Task {
  Collective collective = Collective::all_reduce;
  std::uint32_t size = 1;
  double bytes = 0;  ///< The whole buffer.
  LinkProfile reach;
};

inline constexpr double unsuitable = std::numeric_limits<double>::infinity();

/// In seconds, or `unsuitable` for a method that should not be the default on this wiring.
double estimate(const Task& task, const LevelSpec& spec);

}  // namespace rankcast::collectives
