#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/fast/compiled_program.h"
#include "engine/fast/routed_schedule.h"
#include "engine/network/crossing.h"
#include "plan/schedule.h"

namespace rankcast::engine {

/// What is known of the order in which a counter's units become due.
enum class UnitOrder : std::uint8_t {
  unknown,
  as_produced,  ///< One lane raises it, always the same time after its own clock.
  irrelevant,   ///< One acquire takes them all.
};

/// What the engine works out about a schedule, once.
struct ScheduleFacts {
  /// In place of a lane: there are several.
  static constexpr std::uint32_t shared = none - 1;

  explicit ScheduleFacts(std::shared_ptr<const plan::Schedule> source,
                         std::shared_ptr<const RoutedSchedule> routing = nullptr);

  /// `op` is a transfer.
  [[nodiscard]] Allowance allowance(std::uint32_t op) const {
    const plan::Path& path = schedule->paths[schedule->ops[op].target];
    return {earliest_sent.empty() ? Time() : earliest_sent[op], path.extra_latency,
            path.rate_limit};
  }
  [[nodiscard]] std::int64_t arrival_units(const plan::Op& transfer) const {
    return routed && !routed->arrival_units.empty() ? routed->arrival_units[transfer.target] : 1;
  }
  [[nodiscard]] std::int64_t sent_units(const plan::Op& transfer) const {
    return routed && !routed->sent_units.empty() ? routed->sent_units[transfer.target] : 1;
  }

  std::shared_ptr<const plan::Schedule> schedule;
  std::shared_ptr<const RoutedSchedule> routed;  ///< Null if its paths are routed on a group.
  std::vector<std::uint32_t> first_lane;         ///< By member, and one more.
  std::vector<std::uint32_t> acquirer;           ///< By counter: a lane, `shared` or `none`.
  std::vector<UnitOrder> unit_order;             ///< By counter, while transfers take fixed times.
  /// By path: the lane that alone uses it, one blocking transfer at a time, or `shared` or `none`.
  std::vector<std::uint32_t> sole_sender;
  std::vector<Bytes> path_bytes;
  std::vector<Time> earliest_sent;  ///< By op; empty if no path has a rate limit.
  bool can_run_ahead = true;        ///< No counter is shared.
  /// On an ideal network no counter can receive a unit that is due before one already taken.
  bool counters_stay_ordered = true;
  bool all_unicast = true;
};

}  // namespace rankcast::engine
