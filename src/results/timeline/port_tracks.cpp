#include "results/timeline/port_tracks.h"

#include <fmt/core.h>

#include <map>
#include <utility>

namespace rankcast {
namespace {

void add_queue_counter(TimelineFile& timeline, const PacketWatcher& packets, PortId port,
                       const EventFilter& filter) {
  const Time width = packets.queues().bin_width();
  const std::span<const float> bins = packets.queues().of(port);
  std::vector<std::pair<Time, double>> levels;
  for (std::int64_t bin = 0; bin <= std::ssize(bins); ++bin) {
    const bool is_shown = bin < std::ssize(bins) && filter.overlaps(width * bin, width * (bin + 1));
    const double level = is_shown ? bins[bin] / 1024 : 0;
    if (level != (levels.empty() ? 0 : levels.back().second)) {
      levels.emplace_back(width * bin, level);
    }
  }
  if (!levels.empty()) {
    timeline.add_counter("Queue (KiB) at " + packets.record().name_of(port), "KiB", levels);
  }
}

}  // namespace

void add_port_tracks(TimelineFile& timeline, const PacketWatcher& packets,
                     const EventFilter& filter, std::vector<std::string>& notes) {
  for (const PortId port : packets.congested_ports()) {
    add_queue_counter(timeline, packets, port, filter);
  }
  const PacketRecord& record = packets.record();
  std::map<PortId, std::uint32_t> tracks;
  for (const PortId port : packets.paused_ports()) {
    tracks[port] = timeline.add_overview_track("Pauses of " + record.name_of(port));
  }
  bool lacks_ports = false;
  for (const PauseSpan& pause : packets.pauses()) {
    const auto track = tracks.find(pause.port);
    lacks_ports = lacks_ports || track == tracks.end();
    if (track != tracks.end() && filter.overlaps(pause.start, pause.end)) {
      const std::string name = "paused for " + record.name_of(pause.cause);
      timeline.add_to_overview(track->second, {name, "pause", pause.start, pause.end});
    }
  }
  if (lacks_ports) {
    notes.push_back(
        fmt::format("Only the {} ports that were paused longest have tracks.", tracks.size()));
  }
}

}  // namespace rankcast
