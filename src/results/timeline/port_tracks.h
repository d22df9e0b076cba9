#pragma once

#include <string>
#include <vector>

#include "results/analysis/event_filter.h"
#include "results/packets/packet_watcher.h"
#include "results/timeline/timeline_file.h"

namespace rankcast {

/// Adds a counter for the queue of each congested port, and a track for the pauses of each paused
/// one. The notes learn what was left out.
void add_port_tracks(TimelineFile& timeline, const PacketWatcher& packets,
                     const EventFilter& filter, std::vector<std::string>& notes);

}  // namespace rankcast
