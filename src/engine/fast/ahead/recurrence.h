#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/fast/ahead/moment.h"
#include "engine/fast/context.h"

namespace rankcast::engine {

/// One pass of a schedule's loops, as sums and maxima of the times at its start.
///
/// Its registers are first the *state*, those times, and then one for each maximum.
struct Recurrence {
  struct Term {
    std::uint32_t source = 0;
    Time lag;
  };
  struct TermPair {
    Term first;
    Term second;
  };

  std::vector<TermPair> maxima;
  /// The pass is valid only if no first term is later than its second.
  std::vector<TermPair> orders;
  std::vector<Term> next_state;
};

/// Does the comparisons of lanes that run ahead, and on request writes them down as a recurrence.
/// All that depends on a time must go through it.
class PassRecorder {
 public:
  /// The state follows, by add_input and later in the same order by add_output.
  void start() {
    recording_ = true;
    registers_.clear();
    recurrence_ = {};
  }
  void add_input(Moment& moment) { moment = new_register(moment.time); }
  void stop() { recording_ = false; }
  void add_output(Moment moment) { recurrence_.next_state.push_back(term_of(moment)); }

  Moment later(Moment a, Moment b) {
    const Moment result = a.time < b.time ? b : a;
    if (!recording_ || a.source == b.source) [[likely]] {
      return result;
    }
    recurrence_.maxima.push_back({term_of(a), term_of(b)});
    return new_register(result.time);
  }

  /// Whether `a` is no later than `b`. The caller must give up if it is not.
  [[nodiscard]] bool are_in_order(Moment a, Moment b) {
    if (recording_ && a.source != b.source) [[unlikely]] {
      recurrence_.orders.push_back({term_of(a), term_of(b)});
    }
    return a.time <= b.time;
  }

  [[nodiscard]] const Recurrence& recurrence() const { return recurrence_; }
  /// As they were in the recorded pass.
  [[nodiscard]] std::span<const Time> registers() const { return registers_; }

 private:
  Moment new_register(Time time) {
    registers_.push_back(time);
    return {time, static_cast<std::uint32_t>(registers_.size() - 1)};
  }
  [[nodiscard]] Recurrence::Term term_of(Moment moment) const {
    return {moment.source, moment.time - registers_[moment.source]};
  }

  bool recording_ = false;
  std::vector<Time> registers_;
  Recurrence recurrence_;
};

struct PassCounts {
  std::int64_t run = 0;
  std::int64_t skipped = 0;
};

/// Takes `state` through `passes` passes, or up to the first that is not valid.
PassCounts advance_recurrence(const Recurrence& recurrence, std::vector<Time>& state,
                              std::int64_t passes, Context& context);

}  // namespace rankcast::engine
