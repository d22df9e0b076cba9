#pragma once

#include <cstdint>

#include "base/units.h"

namespace rankcast {

enum class EventKind : std::uint8_t {
  rank_program_start,
  node_end,
  slowed_compute_end,
  memory_end,
  swept_node,
  replayed_collective_end,
  timed_send_end,
  member_end,
  stage_end,
  lane_resume,
  link_change,
  network_wake,
  transfer_sent,
  transfer_arrived,
};

/// The kind says what `subject` and `detail` index.
struct Event {
  Time time;
  std::uint32_t subject = 0;
  std::uint32_t detail : 28 = 0;
  EventKind kind : 4 = EventKind::rank_program_start;
};

inline constexpr std::uint32_t event_detail_limit = 1U << 28;

}  // namespace rankcast
