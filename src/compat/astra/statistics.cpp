#include "compat/astra/statistics.h"

namespace rankcast::astra {
namespace {

Activity activity_of(const NodeEvent& event) {
  switch (event.kind) {
    case NodeKind::compute:
      return event.on_cpu ? Activity::cpu : Activity::gpu;
    case NodeKind::memory_load:
    case NodeKind::memory_store:
      return Activity::remote_memory;
    default:
      return Activity::communication;
  }
}

}  // namespace

void Statistics::Clock::issue(Time now) {
  total -= open++ == 0 ? now : Time();
  used = true;
}

void Statistics::Clock::finish(Time now) { total += --open == 0 ? now : Time(); }

void Statistics::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    Clocks& clocks = ranks_[event.rank.index()];
    clocks.finish = event.time;
    if (event.kind == NodeKind::marker) {
      continue;
    }
    const Activity activity = activity_of(event);
    const bool can_overlap = activity == Activity::gpu || activity == Activity::communication;
    Clock& clock = clocks.by_activity[static_cast<std::size_t>(activity)];
    if (event.phase == NodePhase::finished) {
      clock.finish(event.time);
      if (can_overlap) {
        clocks.gpu_or_communication.finish(event.time);
      }
    } else if (is_issue(event)) {
      clock.issue(event.time);
      if (can_overlap) {
        clocks.gpu_or_communication.issue(event.time);
      }
    }
  }
}

std::optional<Time> Statistics::time_of(Rank rank, Activity activity) const {
  const Clock& clock = ranks_[rank.index()].by_activity[static_cast<std::size_t>(activity)];
  return clock.used ? std::optional(clock.total) : std::nullopt;
}

Time Statistics::overlap(Rank rank) const {
  return time_of(rank, Activity::gpu).value_or(Time()) +
         time_of(rank, Activity::communication).value_or(Time()) -
         ranks_[rank.index()].gpu_or_communication.total;
}

}  // namespace rankcast::astra
