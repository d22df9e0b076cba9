#pragma once

#include <cstdint>
#include <vector>

#include "plan/unroll.h"

namespace rankcast::report {

/// Between indices into Unrolled::steps.
struct PlanArrow {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool carries_data = false;  ///< Otherwise it is a signal or a dependency.
};

struct PlanFlow {
  /// By step: one more than the greatest column of any step that it follows.
  std::vector<std::uint32_t> columns;
  std::vector<PlanArrow> arrows;
};

/// Lays a plan out for drawing. A step that would wait for ever is placed as if it did not, so that
/// a faulty plan can be looked at too.
PlanFlow lay_out_plan(const plan::Unrolled& plan);

}  // namespace rankcast::report
