#pragma once

#include <functional>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/units.h"

namespace rankcast::reference {

using Action = std::function<void()>;

/// The present, and what is to happen later.
struct Agenda {
  Time now;
  std::multimap<Time, Action> actions;

  void at(Time time, Action action) {
    if (time >= time_limit) {
      refuse("", "the simulated time passes 26 days", "check the units of the inputs");
    }
    actions.emplace(time, std::move(action));
  }

  /// Returns whether there was anything to do.
  bool do_what_is_due() {
    bool any = false;
    for (; !actions.empty() && actions.begin()->first == now; any = true) {
      const Action action = std::move(actions.begin()->second);
      actions.erase(actions.begin());
      action();
    }
    return any;
  }
};

/// bytes / rate + latency, under either rule of rounding.
inline Time travel_time(Bytes bytes, Rate rate, Time latency, bool whole_nanoseconds) {
  if (!whole_nanoseconds) {
    return transfer_time(bytes, rate) + latency;
  }
  const Work exact = rate == Rate::max() ? 0 : work_of(bytes) / rate.count();
  const Work total = (exact + latency.count()) / 1000 * 1000;
  return total < time_limit.count() ? Time(static_cast<std::int64_t>(total)) : time_limit;
}

}  // namespace rankcast::reference
