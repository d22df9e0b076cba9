#pragma once

#include <cstdint>

#include "base/units.h"

namespace rankcast::engine {

/// A time that remembers, while a pass is recorded, which register it lies a constant after.
struct Moment {
  Time time;
  std::uint32_t source = 0;

  friend Moment operator+(Moment moment, Time lag) { return {moment.time + lag, moment.source}; }
};

}  // namespace rankcast::engine
