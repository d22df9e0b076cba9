#pragma once

#include <cstdint>
#include <utility>

#include "plan/schedule.h"

namespace rankcast::plan {

/// Appends ops to a schedule, leaving out those that would do nothing.
class OpWriter {
 public:
  explicit OpWriter(Schedule& schedule) : schedule_(schedule) {}

  /// Later ops come from this step.
  void label(std::uint32_t step) { step_ = step; }

  void add(const Op& op) {
    schedule_.ops.push_back(op);
    schedule_.step_of_op.push_back(step_);
  }
  void delay(Time time) {
    if (time > Time()) {
      add({.kind = OpKind::delay, .amount = time.count()});
    }
  }
  void signal(std::uint32_t counter) {
    add({.kind = OpKind::signal, .counter = counter, .amount = 1});
  }
  void acquire(std::uint32_t counter, std::int64_t amount = 1) {
    if (amount > 0) {
      add({.kind = OpKind::acquire, .counter = counter, .amount = amount});
    }
  }

  /// Makes the ops that `body` writes run `passes` times.
  template <typename Body>
  void repeat(std::int64_t passes, const Body& body) {
    if (passes <= 1 || depth_ == max_loop_depth) {
      for (std::int64_t pass = 0; pass < passes; ++pass) {
        body();
      }
      return;
    }
    const std::uint32_t start = size();
    const std::int64_t outer = std::exchange(times_, times_ * passes);
    ++depth_;
    body();
    --depth_;
    times_ = outer;
    if (size() == start) {
      return;
    }
    if (Op& last = schedule_.ops.back(); last.kind == OpKind::repeat && last.target == start) {
      // A loop round nothing but a loop is one loop.
      last.amount *= passes;
      for (std::uint32_t index = start; index < size(); ++index) {
        if (Op& op = schedule_.ops[index]; op.kind == OpKind::repeat) {
          --op.depth;
        }
      }
      return;
    }
    label(no_step);
    add({.kind = OpKind::repeat, .depth = depth_, .target = start, .amount = passes});
  }

  [[nodiscard]] std::uint32_t size() const { return schedule_.ops.size(); }
  /// How often an op that is written now will run.
  [[nodiscard]] std::int64_t times() const { return times_; }

 private:
  Schedule& schedule_;
  std::uint32_t step_ = no_step;
  std::uint8_t depth_ = 0;
  std::int64_t times_ = 1;
};

}  // namespace rankcast::plan
