// Runs a recurrence, and jumps over passes once they repeat.
//
// Say that a period of passes moves the state from x to x + d, and the next to x + 2d. The parts of
// d may differ, as when the head of a chain draws away from its tail. In a period that starts at
// x + j d, each register is a maximum of lines in j, and so is convex. If the sum of all registers
// lies on one line at j = 0, 1 and m, each of them does so from 0 to m. Then all those periods move
// the state by d, and orders that hold at both ends hold in between. So one trial at the far end
// proves a jump.

#include "engine/fast/ahead/recurrence.h"

#include <algorithm>
#include <optional>

#include "engine/fast/ahead/ring_form.h"

namespace rankcast::engine {
namespace {

using State = std::vector<Time>;

class RecurrenceRunner {
 public:
  RecurrenceRunner(const Recurrence& recurrence, const State& state, Context& context)
      : recurrence_(recurrence),
        context_(context),
        size_(state.size()),
        registers_(size_ + recurrence.maxima.size()),
        previous_(registers_.size()) {
    load(state);
  }

  PassCounts advance(std::int64_t passes) {
    const bool skips = context_.options.fast_paths.skip_periods;
    // Brent's method, on the change that a pass makes to the state.
    State marked_change;
    std::int64_t marked_at = 0;
    std::int64_t gap = 0;  // From the mark to the next; 0 if there is none.
    while (done() < passes && run_pass()) {
      ++counts_.run;
      if (!skips) {
        continue;
      }
      if (done() > marked_at + gap) {
        marked_change = last_change();
        marked_at = done();
        gap = 2 * gap + 1;
      } else if (last_change_is(marked_change) && skip_periods(done() - marked_at, passes)) {
        gap = 0;
      }
    }
    return counts_;
  }

  [[nodiscard]] State state() const {
    return {registers_.begin(), registers_.begin() + static_cast<std::ptrdiff_t>(size_)};
  }

 private:
  [[nodiscard]] std::int64_t done() const { return counts_.run + counts_.skipped; }

  void load(const State& state) { std::ranges::copy(state, registers_.begin()); }

  /// Leaves the pass's registers in previous_. If it is not valid, the state stays as it was.
  bool run_pass() {
    Time* const registers = registers_.data();
    const auto value = [registers](Recurrence::Term term) {
      return registers[term.source] + term.lag;
    };
    Time* next = registers + size_;
    for (const auto& [first, second] : recurrence_.maxima) {
      *next++ = std::max(value(first), value(second));
    }
    for (const auto& [first, second] : recurrence_.orders) {
      if (value(first) > value(second)) {
        return false;
      }
    }
    std::ranges::transform(recurrence_.next_state, previous_.begin(), value);
    registers_.swap(previous_);
    context_.worked(registers_.size() / 128 + 1);
    return true;
  }

  [[nodiscard]] State last_change() const {
    State change(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      change[i] = registers_[i] - previous_[i];
    }
    return change;
  }

  [[nodiscard]] bool last_change_is(const State& change) const {
    for (std::size_t i = 0; i < size_; ++i) {
      if (registers_[i] - previous_[i] != change[i]) {
        return false;
      }
    }
    return true;
  }

  /// Returns the sum of the registers of all its passes and of the state after them, or nothing
  /// if one is not valid. `passes_run` counts the valid ones.
  std::optional<Int128> run_period(std::int64_t period, std::int64_t& passes_run) {
    Int128 sum = 0;
    const auto add = [&](std::span<const Time> times) {
      for (const Time time : times) {
        sum += time.count();
      }
    };
    for (std::int64_t pass = 0; pass < period; ++pass, ++passes_run) {
      if (!run_pass()) {
        return std::nullopt;
      }
      add(previous_);
    }
    add(std::span(registers_).first(size_));
    return sum;
  }

  bool skip_periods(std::int64_t period, std::int64_t passes) {
    constexpr std::int64_t least_periods = 4;
    std::int64_t last = (passes - done()) / period - 1;
    if (last < least_periods) {
      return false;
    }
    const State start = state();
    const std::optional<Int128> first_sum = run_period(period, counts_.run);
    const State middle = state();
    const std::optional<Int128> second_sum = run_period(period, counts_.run);
    const auto state_after = [&](std::int64_t periods) {
      State later(size_);
      for (std::size_t i = 0; i < size_; ++i) {
        later[i] = start[i] + (middle[i] - start[i]) * periods;
      }
      return later;
    };
    if (!first_sum || !second_sum || state() != state_after(2)) {
      return false;
    }
    for (std::int64_t trial_passes = 0; last >= least_periods; last /= 4) {
      load(state_after(last));
      if (run_period(period, trial_passes) == *first_sum + (*second_sum - *first_sum) * last) {
        counts_.skipped += (last - 1) * period;
        return true;
      }
    }
    load(state_after(2));
    return false;
  }

  const Recurrence& recurrence_;
  Context& context_;
  std::size_t size_;  ///< Of the state.
  std::vector<Time> registers_;
  std::vector<Time> previous_;
  PassCounts counts_;
};

}  // namespace

PassCounts advance_recurrence(const Recurrence& recurrence, std::vector<Time>& state,
                              std::int64_t passes, Context& context) {
  PassCounts counts;
  if (context.options.fast_paths.solve_rings) {
    counts.skipped = advance_rings(recurrence, state, passes);
    context.counters.solved_rings += counts.skipped > 0 ? 1 : 0;
  }
  RecurrenceRunner runner(recurrence, state, context);
  const PassCounts rest = runner.advance(passes - counts.skipped);
  state = runner.state();
  return {rest.run, counts.skipped + rest.skipped};
}

}  // namespace rankcast::engine
