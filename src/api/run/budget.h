#pragma once

#include <cstdint>
#include <string>

#include "rankcast/training.h"

namespace rankcast {

/// Refuses values that are out of range, and options that lack another.
void check_budget(const BudgetOptions& options);

struct StepRate {
  double seconds = 0;
  std::int64_t tokens = 0;
  std::int64_t gpus = 0;
};

/// Failures come at random, and each loses the work since the last checkpoint.
Budget budget_of(const BudgetOptions& options, const StepRate& step);

/// "54.2", "0.0312" or "1,250": three digits, or all before the point.
std::string format_figure(double value);
/// For a summary.
std::string budget_lines(const Budget& budget);

}  // namespace rankcast
