#pragma once

#include <algorithm>

#include "base/units.h"

namespace rankcast {

/// When the last byte leaves and when it arrives, from the start of a transfer.
struct Crossing {
  Time sent;
  Time arrived;
};

/// Times crossings at a constant rate. Runs of equal transfers are common, so it remembers the
/// last 128-bit division.
class CrossingTimer {
 public:
  explicit CrossingTimer(bool whole_nanoseconds) : whole_nanoseconds_(whole_nanoseconds) {}

  Crossing operator()(Bytes bytes, Rate rate, Time latency) {
    if (bytes != bytes_ || rate != rate_) {
      bytes_ = bytes;
      rate_ = rate;
      service_ = whole_nanoseconds_ ? rounded_down(bytes, rate) : transfer_time(bytes, rate);
    }
    if (whole_nanoseconds_) {
      return {service_ / 1000 * 1000, (service_ + latency) / 1000 * 1000};
    }
    return {service_, service_ + latency};
  }

 private:
  static Time rounded_down(Bytes bytes, Rate rate) {
    return rate == Rate::max() ? Time() : time_for(work_of(bytes) - (rate.count() - 1), rate);
  }

  bool whole_nanoseconds_;
  Bytes bytes_;
  Rate rate_ = Rate::max();
  Time service_;
};

/// What a plan's path adds to the network's times.
struct Allowance {
  Time earliest_sent;  ///< From its rate limit; zero without one.
  Time extra_latency;
  Rate rate_limit = Rate::max();

  /// `crossing` and the result count from the start of the transfer.
  [[nodiscard]] Crossing apply(Crossing crossing, Time route_latency) const {
    if (earliest_sent > Time()) {
      crossing.sent = std::max(crossing.sent, earliest_sent);
      crossing.arrived = std::max(crossing.arrived, earliest_sent + route_latency);
    }
    crossing.arrived += extra_latency;
    return crossing;
  }
};

}  // namespace rankcast
