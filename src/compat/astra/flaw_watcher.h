#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/router.h"
#include "compat/astra/flaws.h"
#include "engine/contract/network_model.h"
#include "engine/contract/observer.h"
#include "workload/workload.h"

namespace rankcast::astra {

/// Finds the flaws that only a run can show. It stops looking for each once it has seen it.
class FlawWatcher final : public Observer {
 public:
  /// The arguments must outlive it.
  FlawWatcher(const Cluster& cluster, const Workload& workload, NetworkModel network, Flaws& flaws);

  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;

 private:
  /// The latest finishes on one rank.
  struct Slot {
    Time released = no_time;
    Time other_finish = no_time;  ///< Of any node that held no communication slot.
    std::uint32_t holder = 0;     ///< The index of the node that released it.
  };
  struct Traffic {
    Time start;
    std::span<const LinkLoad> loads;
  };

  [[nodiscard]] bool watches_links() const;
  [[nodiscard]] bool watches_routes() const;
  void check_slot(const NodeEvent& event, const Slot& slot);
  void check_route(Rank from, Rank to);
  void check_load(const LinkLoad& load, Time start, Time end);

  const Cluster& cluster_;
  const Workload& workload_;
  NetworkModel network_;
  bool congestion_aware_;
  Flaws& flaws_;
  Router router_;
  Route route_;
  std::vector<Slot> slots_;            ///< By rank.
  std::vector<Time> link_busy_until_;  ///< If each link served its traffic in turn.
  std::unordered_map<std::uint64_t, Traffic> running_;  ///< By serial.
  std::unordered_set<const LinkLoad*> routes_checked_;
};

}  // namespace rankcast::astra
