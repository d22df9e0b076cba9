#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/fast/compiled_program.h"
#include "engine/network/crossing.h"
#include "plan/schedule.h"

namespace rankcast::engine {

/// What the engine works out about a schedule, once.
struct ScheduleFacts {
  /// In `acquirer`: several lanes acquire the counter.
  static constexpr std::uint32_t shared = none - 1;

  explicit ScheduleFacts(std::shared_ptr<const plan::Schedule> source);

  /// `op` is a transfer.
  [[nodiscard]] Allowance allowance(std::uint32_t op) const {
    return {earliest_sent.empty() ? Time() : earliest_sent[op],
            schedule->paths[schedule->ops[op].target].extra_latency};
  }

  std::shared_ptr<const plan::Schedule> schedule;
  std::vector<std::uint32_t> first_lane;  ///< By member, and one more.
  std::vector<std::uint32_t> acquirer;    ///< By counter: a lane, `shared` or `none`.
  std::vector<Bytes> path_bytes;
  std::vector<Time> earliest_sent;  ///< By op; empty if no path has a rate limit.
  /// No counter is shared, and none is raised by so much at once that timing each unit is slow.
  bool can_run_ahead = true;
  /// On an ideal network no counter can receive a unit that is due before one already taken.
  bool counters_stay_ordered = true;
  bool all_unicast = true;
};

}  // namespace rankcast::engine
