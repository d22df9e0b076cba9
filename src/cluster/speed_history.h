#pragma once

#include <algorithm>
#include <vector>

#include "base/units.h"

namespace rankcast {

/// From `time` on, a GPU runs this many times as fast as it did when the run began.
struct SpeedStep {
  Time time;
  double factor = 1;

  friend auto operator<=>(const SpeedStep&, const SpeedStep&) = default;
};

using SpeedHistory = std::vector<SpeedStep>;  ///< In the order of time.

/// How long work takes from `start`, if it would take `usual` at the GPU's first speed.
inline Time duration_under(const SpeedHistory& history, Time start, Time usual) {
  auto next = std::ranges::upper_bound(history, start, {}, &SpeedStep::time);
  double factor = next == history.begin() ? 1 : next[-1].factor;
  Time reached = start;
  for (; next != history.end() && scaled(usual, 1 / factor) > next->time - reached; ++next) {
    usual -= std::min(usual, scaled(next->time - reached, factor));
    reached = next->time;
    factor = next->factor;
  }
  return std::min(reached - start + scaled(usual, 1 / factor), time_limit);
}

}  // namespace rankcast
