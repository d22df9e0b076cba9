#pragma once

#include <cstdint>

#include "base/units.h"

namespace rankcast::astra {

/// ASTRA-sim's clock counts nanoseconds, and it drops the fractions of what it computes.
inline Time whole_nanoseconds(double count) {
  return count < to_nanoseconds(time_limit) ? nanoseconds(static_cast<std::int64_t>(count))
                                            : time_limit;
}

constexpr std::int64_t cycles_of(Time time) { return time.count() / 1'000; }

}  // namespace rankcast::astra
