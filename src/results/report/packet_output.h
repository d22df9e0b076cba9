#pragma once

#include <string>

#include "base/io/json_writer.h"
#include "rankcast/packets.h"
#include "results/packets/packet_watcher.h"

namespace rankcast::report {

/// Paragraphs for a run's summary, each after an empty line.
std::string packet_summary(const PacketTotals& totals, double finish_ns);

/// Writes the heat maps of queues and of pauses, in the form of write_heat_rows.
void write_port_heat(JsonWriter& json, const PacketWatcher& packets, Time finish);

}  // namespace rankcast::report
