#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/contract/swept_run.h"
#include "engine/fast/routed_schedule.h"

namespace rankcast::engine {

struct PlannedGroup {
  /// By the number of a collective: its index in `calls`, or replayed_call.
  std::span<const std::uint32_t> call_at;
  std::vector<TimedCall> calls;
  /// In a folded run, by call: what is executed for the group's whole class.
  std::vector<std::shared_ptr<const RoutedSchedule>> folded;
  /// No other group and no message can ever hold up its transfers.
  bool is_alone = true;
};

/// The route of the messages from one class of ranks to another.
struct FoldedRoute {
  Rank real_receiver;  ///< Of the twin that sends.
  WeightedRoute contended;
  std::vector<LinkId> reported;  ///< For MessageEvent::links.
};

/// All traffic of a batch run, planned before it starts. The engine then asks no planner.
struct PlannedTraffic {
  std::vector<PlannedGroup> groups;  ///< By GroupId.
  /// By sender and receiver. Empty unless the run is folded.
  std::map<std::pair<Rank, Rank>, FoldedRoute> folded_routes;
};

}  // namespace rankcast::engine
