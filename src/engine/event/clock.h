#pragma once

#include <cassert>
#include <cstdint>

#include "engine/event/event_queue.h"

namespace rankcast {

/// Throws the error for a run that passes time_limit.
[[noreturn]] void refuse_endless_run();

/// The present, and the events still to come.
struct Clock {
  Time now;
  EventQueue queue;

  void schedule(Time time, EventKind kind, std::uint32_t subject, std::uint32_t detail = 0) {
    assert(time >= now);
    if (time >= time_limit) [[unlikely]] {
      refuse_endless_run();
    }
    queue.push(Event{time, subject, detail & (event_detail_limit - 1), kind});
  }

  [[nodiscard]] bool has_due_event() const { return !queue.empty() && queue.next_time() == now; }
};

}  // namespace rankcast
