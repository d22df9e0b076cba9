#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/contract/observer.h"
#include "engine/contract/packet_record.h"
#include "rankcast/packets.h"
#include "results/packets/pause_spans.h"
#include "results/packets/queue_history.h"

namespace rankcast {

/// Sums up what the packet model records. It must stay where it is.
class PacketWatcher final : public Observer {
 public:
  /// The record must outlive it.
  PacketWatcher(PacketRecord& record, bool keeps_queues);
  PacketWatcher(const PacketWatcher&) = delete;
  PacketWatcher& operator=(const PacketWatcher&) = delete;
  ~PacketWatcher() override = default;

  [[nodiscard]] PacketRecord* packet_record() override { return &record_; }

  void on_nodes(std::span<const NodeEvent> events) override {
    end_ = events.empty() ? end_ : events.back().time;
  }

  /// Once the run has ended, and before the functions below.
  PacketTotals finish();

  [[nodiscard]] const PacketRecord& record() const { return record_; }
  [[nodiscard]] const QueueHistory& queues() const { return queues_; }
  [[nodiscard]] std::span<const PauseSpan> pauses() const { return pauses_; }
  /// The ports of PacketTotals' two lists.
  [[nodiscard]] std::span<const PortId> congested_ports() const { return congested_; }
  [[nodiscard]] std::span<const PortId> paused_ports() const { return paused_; }

 private:
  void add_message(Time duration);
  [[nodiscard]] MessageSpread message_spread() const;
  std::vector<CongestedPort> list_congested_ports();
  std::vector<PausedPort> list_paused_ports();

  PacketRecord& record_;
  Time end_;
  QueueHistory queues_;
  std::vector<PauseSpan> pauses_;
  std::vector<PortId> congested_;
  std::vector<PortId> paused_;

  std::unordered_map<std::int64_t, std::uint64_t> messages_by_time_;  ///< By rounded picoseconds.
  std::uint64_t messages_ = 0;
  Int128 total_time_ = 0;
  Time shortest_ = Time::max();
  Time longest_;
};

}  // namespace rankcast
