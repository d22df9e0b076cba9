#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/contract/observer.h"

namespace rankcast::astra {

enum class Activity : std::uint8_t { gpu, communication, cpu, remote_memory };

/// Whether ASTRA-sim issues the node at this event. It issues a node when it takes its slot, and
/// then lets it wait for a sender or a memory server.
constexpr bool is_issue(const NodeEvent& event) {
  const bool waits = event.kind == NodeKind::receive || event.kind == NodeKind::memory_load ||
                     event.kind == NodeKind::memory_store;
  return event.phase == (waits ? NodePhase::reached : NodePhase::started);
}

/// For each rank and activity, the time during which any such node was under way.
class Statistics final : public Observer {
 public:
  explicit Statistics(std::size_t ranks) : ranks_(ranks) {}

  void on_nodes(std::span<const NodeEvent> events) override;

  [[nodiscard]] Time finish(Rank rank) const { return ranks_[rank.index()].finish; }
  /// Empty if the rank has no such node.
  [[nodiscard]] std::optional<Time> time_of(Rank rank, Activity activity) const;
  /// The time during which the rank both computed on its GPU and communicated.
  [[nodiscard]] Time overlap(Rank rank) const;

 private:
  struct Clock {
    Time total;  ///< Less the start of the current interval, while nodes are open.
    std::uint32_t open = 0;
    bool used = false;

    void issue(Time now);
    void finish(Time now);
  };
  struct Clocks {
    Time finish;
    Clock gpu_or_communication;
    std::array<Clock, 4> by_activity;
  };

  std::vector<Clocks> ranks_;
};

}  // namespace rankcast::astra
