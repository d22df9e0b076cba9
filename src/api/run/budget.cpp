#include "api/run/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {
namespace {

constexpr double seconds_per_hour = 3600;

/// Times are in units of the mean time between the job's failures.
struct FailureModel {
  double checkpoint = 0;
  double restart = 0;

  /// Daly's expectation (Future Generation Computer Systems 22, 2006): a failure may also strike
  /// during a checkpoint or a restart.
  [[nodiscard]] double goodput(double interval) const {
    return interval / (std::exp(restart) * std::expm1(interval + checkpoint));
  }

  /// The root of 1 - interval = exp(-interval - checkpoint).
  [[nodiscard]] double best_interval() const {
    double low = 0;
    double high = 1;
    for (int halving = 0; halving < 64; ++halving) {
      const double middle = (low + high) / 2;
      (-std::expm1(-middle - checkpoint) > middle ? low : high) = middle;
    }
    return low;
  }
};

void add_goodput(Budget& budget, const BudgetOptions& options, const StepRate& step) {
  const double between_failures =
      1e6 * seconds_per_hour / (*options.failure_rate * static_cast<double>(step.gpus));
  const FailureModel model{options.checkpoint_seconds.value_or(0) / between_failures,
                           options.restart_seconds.value_or(0) / between_failures};
  const double one_step = step.seconds / between_failures;
  double steps = std::max(std::floor(model.best_interval() / one_step), 1.0);
  steps += model.goodput((steps + 1) * one_step) > model.goodput(steps * one_step) ? 1 : 0;
  budget.checkpoint_interval_s = steps * step.seconds;
  budget.goodput = model.goodput(steps * one_step);
  if (!(*budget.goodput > 1e-6)) {
    refuse("--failure-rate",
           fmt::format("the job fails every {} s, and would almost never reach a checkpoint",
                       format_figure(between_failures)),
           "it counts failures in a million GPU-hours, such as 20");
  }
}

}  // namespace

void check_budget(const BudgetOptions& options) {
  for (const auto& [value, flag] : {std::pair(options.tokens, "--tokens"),
                                    {options.price, "--price"},
                                    {options.failure_rate, "--failure-rate"},
                                    {options.checkpoint_seconds, "--checkpoint-seconds"},
                                    {options.restart_seconds, "--restart-seconds"}}) {
    if (value && !(*value >= 0 && std::isfinite(*value))) {
      refuse(flag, fmt::format("{} is out of range", *value), "give a number that is not negative");
    }
  }
  if (options.price && !options.tokens) {
    refuse("--price", "a cost needs the length of the run", "give --tokens too");
  }
  if (options.failure_rate && !options.checkpoint_seconds) {
    refuse("--failure-rate", "the goodput needs a checkpoint's cost",
           "give --checkpoint-seconds too");
  }
  if (options.failure_rate.value_or(0) == 0 &&
      (options.checkpoint_seconds || options.restart_seconds)) {
    refuse(options.checkpoint_seconds ? "--checkpoint-seconds" : "--restart-seconds",
           "the goodput needs a failure rate", "give --failure-rate too");
  }
}

Budget budget_of(const BudgetOptions& options, const StepRate& step) {
  Budget budget;
  if (options.failure_rate && step.seconds > 0) {
    add_goodput(budget, options, step);
  }
  if (options.tokens && step.tokens > 0) {
    const double steps = *options.tokens / static_cast<double>(step.tokens);
    const double hours = steps * step.seconds / budget.goodput.value_or(1) / seconds_per_hour;
    budget.days = hours / 24;
    budget.gpu_hours = hours * static_cast<double>(step.gpus);
    if (options.price) {
      budget.cost = *budget.gpu_hours * *options.price;
    }
  }
  return budget;
}

std::string format_figure(double value) {
  return value >= 999.5 && value < 1e18 ? counted(std::llround(value), "")
                                        : fmt::format("{:.3g}", value);
}

std::string budget_lines(const Budget& budget) {
  std::string text;
  if (budget.days && budget.gpu_hours) {
    text += fmt::format("Training   {} days, {} GPU-hours{}\n", format_figure(*budget.days),
                        format_figure(*budget.gpu_hours),
                        budget.cost ? ", at a cost of " + format_figure(*budget.cost) : "");
  }
  if (budget.goodput && budget.checkpoint_interval_s) {
    text += fmt::format("Goodput    {:.1f}%, with a checkpoint every {} minutes\n",
                        100 * *budget.goodput, format_figure(*budget.checkpoint_interval_s / 60));
  }
  return text;
}

}  // namespace rankcast
