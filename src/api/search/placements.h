#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "api/search/link_limits.h"
#include "api/search/solo_floors.h"
#include "rankcast/run.h"

namespace rankcast::layouts {

/// A cluster with the ranks placed on it in one way, and what bounds its times.
struct PlacedCluster {
  explicit PlacedCluster(Scenario prepared);

  [[nodiscard]] const Cluster& cluster() const { return *scenario.cluster; }
  /// The highest that it reaches during a run.
  [[nodiscard]] double speed_of(GpuId gpu) const;

  Scenario scenario;
  LinkLimits limits;
  SoloFloors floors;
  double highest_speed = 0;  ///< Of any GPU.
};

/// The few ways in which layouts place their ranks on one cluster. It serves any number of threads.
class Placements {
 public:
  Placements(RunOptions options, std::uint32_t ranks, Warnings& warnings);

  /// With the ranks on the GPUs in order.
  [[nodiscard]] const Scenario& plain() const { return plain_; }
  [[nodiscard]] std::uint32_t gpus_in_node() const { return gpus_in_node_; }
  /// On several sites, a run may arrange the nodes by the bytes that they exchange.
  [[nodiscard]] bool follows_traffic() const;
  /// As a run would place a training step that has these groups. Without programs, the nodes stay
  /// in order.
  PlacedCluster& of(const Workload& step);

 private:
  RunOptions options_;
  Scenario plain_;
  std::uint32_t gpus_in_node_ = 0;
  std::mutex mutex_;
  Warnings repeated_by_runs_;
  /// By the ranks on each node, and the arrangement, if there is one.
  std::map<std::pair<std::uint32_t, std::vector<GpuId>>, PlacedCluster> placed_;
};

}  // namespace rankcast::layouts
