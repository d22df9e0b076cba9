#pragma once

#include <cstdint>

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
    ++depth_;
    body();
    --depth_;
    if (size() != start) {
      label(no_step);
      add({.kind = OpKind::repeat, .depth = depth_, .target = start, .amount = passes});
    }
  }

  [[nodiscard]] std::uint32_t size() const { return schedule_.ops.size(); }

 private:
  Schedule& schedule_;
  std::uint32_t step_ = no_step;
  std::uint8_t depth_ = 0;
};

}  // namespace rankcast::plan
