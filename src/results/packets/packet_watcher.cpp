#include "results/packets/packet_watcher.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace rankcast {
namespace {

constexpr std::size_t most_listed_ports = 64;

/// Keeps the ports with the highest scores, and of those that tie the first.
template <typename Score>
void keep_worst(std::vector<PortId>& ports, const Score& score) {
  std::ranges::stable_sort(ports, std::greater(), score);
  ports.resize(std::min(ports.size(), most_listed_ports));
}

}  // namespace

PacketWatcher::PacketWatcher(PacketRecord& record, bool keeps_queues) : record_(record) {
  record.message_readers.emplace_back(
      [this](const MessageTiming& message) { add_message(message.end - message.start); });
  if (keeps_queues) {
    record.queue_watches.push_back(
        {Time(), QueueHistory::sample_interval, kibibytes(16),
         [this](std::span<const QueueSample> samples) { queues_.add(samples); }});
  }
}

void PacketWatcher::add_message(Time duration) {
  constexpr int kept_bits = 11;
  const auto width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(duration.count())));
  const int dropped = std::max(0, width - kept_bits);
  ++messages_by_time_[duration.count() >> dropped << dropped];
  ++messages_;
  total_time_ += duration.count();
  shortest_ = std::min(shortest_, duration);
  longest_ = std::max(longest_, duration);
}

MessageSpread PacketWatcher::message_spread() const {
  if (messages_ == 0) {
    return {};
  }
  const std::map<std::int64_t, std::uint64_t> sorted(messages_by_time_.begin(),
                                                     messages_by_time_.end());
  const auto percentile = [&](std::uint64_t percent) {
    auto bin = sorted.begin();
    for (std::uint64_t seen = bin->second; seen <= messages_ * percent / 100; seen += bin->second) {
      ++bin;
    }
    return to_nanoseconds(std::max(Time(bin->first), shortest_));
  };
  return {.count = messages_,
          .min_ns = to_nanoseconds(shortest_),
          .mean_ns = to_nanoseconds(Time(static_cast<std::int64_t>(total_time_ / messages_))),
          .median_ns = percentile(50),
          .p99_ns = percentile(99),
          .max_ns = to_nanoseconds(longest_)};
}

std::vector<CongestedPort> PacketWatcher::list_congested_ports() {
  std::vector<std::uint64_t> caused(record_.ports.size());
  for (const PauseSpan& pause : pauses_) {
    ++caused[pause.cause];
  }
  const auto score = [&](PortId id) {
    const PortRecord& port = record_.ports[id];
    return std::tuple(caused[id], port.drops + port.trims, port.peak_queue);
  };
  for (PortId id = 0; id < record_.ports.size(); ++id) {
    if (score(id) != decltype(score(id))()) {
      congested_.push_back(id);
    }
  }
  keep_worst(congested_, score);
  std::vector<CongestedPort> listed;
  for (const PortId id : congested_) {
    const PortRecord& port = record_.ports[id];
    listed.push_back({record_.name_of(id), port.peak_queue.count(), port.marks, port.drops,
                      port.trims, caused[id]});
  }
  return listed;
}

std::vector<PausedPort> PacketWatcher::list_paused_ports() {
  struct PauseSum {
    std::uint64_t count = 0;
    Time time;
    std::map<PortId, Time> by_cause;
  };
  std::map<PortId, PauseSum> sums;
  for (const PauseSpan& pause : pauses_) {
    PauseSum& sum = sums[pause.port];
    ++sum.count;
    sum.time += pause.end - pause.start;
    sum.by_cause[pause.cause] += pause.end - pause.start;
  }
  for (const auto& [port, sum] : sums) {
    paused_.push_back(port);
  }
  keep_worst(paused_, [&](PortId port) { return sums.at(port).time; });
  std::vector<PausedPort> listed;
  for (const PortId port : paused_) {
    const PauseSum& sum = sums.at(port);
    const auto cause =
        std::ranges::max_element(sum.by_cause, {}, [](const auto& entry) { return entry.second; });
    listed.push_back({record_.name_of(port), sum.count, to_nanoseconds(sum.time),
                      record_.name_of(cause->first)});
  }
  return listed;
}

PacketTotals PacketWatcher::finish() {
  pauses_ = pause_spans_of(record_, end_);
  PacketTotals totals{.protocol = record_.protocol,
                      .congestion_control = record_.congestion_control,
                      .hops = record_.hops,
                      .pauses = pauses_.size(),
                      .resent = record_.resent_packets,
                      .timeouts = record_.timeouts,
                      .skipped_ns = to_nanoseconds(record_.skipped),
                      .message_times = message_spread(),
                      .congested_ports = list_congested_ports(),
                      .paused_ports = list_paused_ports()};
  for (const PortRecord& port : record_.ports) {
    totals.marks += port.marks;
    totals.drops += port.drops;
    totals.trims += port.trims;
  }
  return totals;
}

}  // namespace rankcast
