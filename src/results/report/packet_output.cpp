#include "results/report/packet_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "results/report/analysis_output.h"

namespace rankcast::report {
namespace {

constexpr std::size_t ports_in_summary = 3;
constexpr std::size_t ports_in_heat_map = 24;

std::string counted_events(std::uint64_t count, std::string_view noun) {
  return counted(static_cast<std::int64_t>(count), noun);
}

std::string congested_port_summary(const PacketTotals& totals) {
  Table table("lrl");
  for (const CongestedPort& port :
       std::span(totals.congested_ports)
           .first(std::min(totals.congested_ports.size(), ports_in_summary))) {
    std::string events;
    for (const auto& [count, noun] : {std::pair(port.marks, "mark"), std::pair(port.drops, "drop"),
                                      std::pair(port.trims, "trim")}) {
      events += count == 0 ? "" : ", " + counted_events(count, noun);
    }
    events +=
        port.pauses_caused == 0 ? "" : ", caused " + counted_events(port.pauses_caused, "pause");
    table.add({port.port, format_size(Bytes(port.peak_queue_bytes)), "queued at most" + events});
  }
  return table.empty() ? "" : "\nMost congested ports\n" + table.text("  ");
}

std::string paused_port_summary(const PacketTotals& totals, double finish_ns) {
  Table table("lrrl");
  for (const PausedPort& port :
       std::span(totals.paused_ports)
           .first(std::min(totals.paused_ports.size(), ports_in_summary))) {
    table.add({port.port, format_nanoseconds(port.paused_ns),
               format_share(port.paused_ns, finish_ns), "because of " + port.cause});
  }
  return table.empty() ? "" : "\nPorts paused longest\n" + table.text("  ");
}

/// `shares` run from 0 to 1, and are written in thousandths, each with how often it repeats.
void write_port_row(JsonWriter& json, const std::string& name, std::span<const double> shares) {
  const auto level = [&](std::size_t bin) { return std::llround(1000 * shares[bin]); };
  json.begin_object().key("name").text(name).key("links").integer(0).key("runs").begin_array();
  for (std::size_t first = 0, end = 0; first < shares.size(); first = end) {
    while (end < shares.size() && level(end) == level(first)) {
      ++end;
    }
    json.integer(level(first)).unsigned_integer(end - first);
  }
  json.end_array().end_object();
}

template <typename SharesOf>
void write_port_rows(JsonWriter& json, const PacketWatcher& packets, std::span<const PortId> ports,
                     Time width, const SharesOf& shares_of) {
  json.key("bin_ps").integer(width.count()).key("rows").begin_array();
  for (const PortId port : ports.first(std::min(ports.size(), ports_in_heat_map))) {
    if (const std::vector<double> shares = shares_of(port); !shares.empty()) {
      write_port_row(json, packets.record().name_of(port), shares);
    }
  }
  json.end_array();
}

void write_queue_heat(JsonWriter& json, const PacketWatcher& packets) {
  Bytes peak(1);
  for (const PortId port : packets.congested_ports()) {
    peak = std::max(peak, packets.record().ports[port].peak_queue);
  }
  json.begin_object().key("peak_bytes").integer(peak.count());
  write_port_rows(json, packets, packets.congested_ports(), packets.queues().bin_width(),
                  [&](PortId port) {
                    std::vector<double> shares;
                    for (const float bytes : packets.queues().of(port)) {
                      shares.push_back(bytes / static_cast<double>(peak.count()));
                    }
                    // The page continues a row with its last bin.
                    shares.resize(shares.empty() ? 0 : shares.size() + 1);
                    return shares;
                  });
  json.end_object();
}

void write_pause_heat(JsonWriter& json, const PacketWatcher& packets, Time finish) {
  constexpr std::int64_t bins = 2048;
  const Time width = finish / bins + picoseconds(1);
  write_port_rows(json.begin_object(), packets, packets.paused_ports(), width, [&](PortId port) {
    std::vector<double> shares(bins);
    for (const PauseSpan& pause : packets.pauses()) {
      for (std::int64_t bin = pause.start.count() / width.count();
           pause.port == port && bin < bins && width * bin < pause.end; ++bin) {
        shares[bin] += to_seconds(std::min(pause.end, width * (bin + 1)) -
                                  std::max(pause.start, width * bin)) /
                       to_seconds(width);
      }
    }
    return shares;
  });
  json.end_object();
}

}  // namespace

std::string packet_summary(const PacketTotals& totals, double finish_ns) {
  std::string text = fmt::format("\nPackets ({}, congestion control {})\n", totals.protocol,
                                 totals.congestion_control);
  const MessageSpread& times = totals.message_times;
  if (times.count == 0) {
    return text + "  No message left its node, and links inside nodes carry flows.\n";
  }
  text +=
      fmt::format("  {}, {}, {}, {}, {} sent again\n", counted_events(totals.pauses, "pause"),
                  counted_events(totals.marks, "mark"), counted_events(totals.drops, "drop"),
                  counted_events(totals.trims, "trim"), counted_events(totals.resent, "packet"));
  text += fmt::format("  {} took {} to {}: mean {}, median {}, 99% within {}\n",
                      counted_events(times.count, "message"), format_nanoseconds(times.min_ns),
                      format_nanoseconds(times.max_ns), format_nanoseconds(times.mean_ns),
                      format_nanoseconds(times.median_ns), format_nanoseconds(times.p99_ns));
  if (totals.skipped_ns > 0) {
    text += fmt::format("  Times are approximate, and the counts leave out {} of steady states.\n",
                        format_nanoseconds(totals.skipped_ns));
  }
  return text + congested_port_summary(totals) + paused_port_summary(totals, finish_ns);
}

void write_port_heat(JsonWriter& json, const PacketWatcher& packets, Time finish) {
  write_queue_heat(json.begin_object().key("queues"), packets);
  write_pause_heat(json.key("pauses"), packets, finish);
  json.end_object();
}

}  // namespace rankcast::report
