#include "results/packets/pause_spans.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

namespace rankcast {

std::vector<PauseSpan> pause_spans_of(const PacketRecord& record, Time finish) {
  // PFC stops and starts a port many times, and its queue stays long in between.
  constexpr Time lasting_effect = microseconds(100);
  std::vector<PauseEvent> events = record.pause_events;
  std::ranges::stable_sort(
      events, {}, [](const PauseEvent& event) { return std::pair(event.time, event.port); });
  std::vector<PauseSpan> spans;
  std::vector<std::optional<std::size_t>> latest(record.ports.size());
  for (const PauseEvent& event : events) {
    std::optional<std::size_t>& own = latest[event.port];
    if (!event.pauses) {
      spans[own.value_or(0)].end = event.time;
      continue;
    }
    const std::optional<std::size_t> ahead = latest[event.cause];
    const bool is_passed_on = ahead && event.time < spans[*ahead].end + lasting_effect;
    if (own) {
      spans[*own].end = std::min(spans[*own].end, event.time);
    }
    own = spans.size();
    spans.push_back({event.port, is_passed_on ? spans[*ahead].cause : event.cause, event.time,
                     std::max(finish, event.time)});
  }
  return spans;
}

}  // namespace rankcast
