#include "engine/network/packet/stalls.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::packet {
namespace {

/// The paused ports of a ring in which each waits for the next. Empty if there is none.
std::vector<PortId> find_pause_cycle(const FabricState& fabric) {
  const PortId count = fabric.graph.size();
  // A paused port waits for the ports at which its packets are stuck.
  std::vector<PortId> waits_for(count, count);
  for (PortId id = 0; id < count; ++id) {
    const Fifo<Packet>& queue = fabric.ports[id].queue;
    for (std::uint32_t number = queue.front_number();
         fabric.ports[id].is_paused && number != queue.end_number(); ++number) {
      waits_for[queue[number].upstream()] = id;
    }
  }
  std::vector<bool> is_seen(count);
  for (PortId first = 0; first < count; ++first) {
    std::vector<PortId> chain;
    PortId port = first;
    for (; port < count && !is_seen[port]; port = waits_for[port]) {
      is_seen[port] = true;
      chain.push_back(port);
    }
    if (const auto again = std::ranges::find(chain, port); again != chain.end()) {
      std::vector<PortId> cycle(again, chain.end());
      std::ranges::rotate(cycle, std::ranges::min_element(cycle));
      return cycle;
    }
  }
  return {};
}

[[noreturn]] void report_deadlock(const FabricState& fabric, const std::vector<PortId>& cycle) {
  std::string names;
  Time since;
  for (const PortId port : cycle) {
    names += (names.empty() ? "" : ", ") + fabric.record.name_of(port);
    for (const PauseEvent& event : fabric.record.pause_events) {
      since = event.port == port ? std::max(since, event.time) : since;
    }
  }
  report_wrong(fabric.cluster_name,
               fmt::format("PFC deadlock at {}: each of these ports is paused until the next one "
                           "can send: {}",
                           format_time(since), names),
               "break the cycle of links, give the switches more buffer, or use a congestion "
               "control that keeps queues short");
}

}  // namespace

void report_standstill(const FabricState& fabric) {
  report_deadlock(fabric, find_pause_cycle(fabric));
}

void report_silence(const FabricState& fabric, const QueuePair& pair, std::int64_t timeouts,
                    Time timeout) {
  if (const std::vector<PortId> cycle = find_pause_cycle(fabric); !cycle.empty()) {
    report_deadlock(fabric, cycle);
  }
  const std::vector<std::string>& names = fabric.graph.device_names();
  bool is_cut_off = false;
  for (const PortId* hop = pair.circuit; *hop != pair.destination; ++hop) {
    is_cut_off = is_cut_off || fabric.ports[*hop].loss == 1;
  }
  report_wrong(
      fabric.cluster_name,
      fmt::format("{} heard nothing from {} in {} of {}{}", quote(names[pair.tuple.from.index()]),
                  quote(names[pair.tuple.to.index()]), counted(timeouts, "timeout"),
                  format_time(timeout), is_cut_off ? ", since a failed link parts them" : ""),
      is_cut_off ? "fail a link that has an alternative"
                 : "lower the loss rate, or raise the transport's timeout or buffer");
}

}  // namespace rankcast::packet
