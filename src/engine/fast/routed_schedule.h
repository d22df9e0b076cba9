#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/network/route_table.h"
#include "plan/schedule.h"

namespace rankcast::engine {

/// A schedule whose lanes, counters and paths stand for classes of symmetric ones, and which
/// therefore brings its own routes.
struct RoutedSchedule {
  std::shared_ptr<const plan::Schedule> schedule;
  std::vector<WeightedRoute> routes;  ///< By path.
  /// By path: what a transfer adds to its `counter` and to its `sent_counter`. Empty if always 1.
  std::vector<std::uint32_t> arrival_units;
  std::vector<std::uint32_t> sent_units;
  /// By member: when it ends if nothing disturbs it. Empty if the engine must work that out.
  std::vector<Time> solo_ends;
};

}  // namespace rankcast::engine
