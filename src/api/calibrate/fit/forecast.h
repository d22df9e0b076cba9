#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/calibrate/measured/measured.h"
#include "base/error.h"
#include "cluster/cluster.h"
#include "engine/fast/engine.h"
#include "plan/builtin/selector.h"

namespace rankcast::calibration {

/// A sweep on the GPUs of a cluster that stand for those that ran it.
struct PlacedSweep {
  Sweep sweep;
  std::shared_ptr<const Cluster> cluster;
  std::vector<Rank> members;
  collectives::SelectorOptions selection;

  [[nodiscard]] bool crosses_network() const;
};

using ClusterOfSize = std::function<std::shared_ptr<const Cluster>(std::uint32_t gpus)>;

/// Takes the first GPUs of each of the first hosts.
PlacedSweep place_sweep(Sweep sweep, const ClusterOfSize& cluster_of_size);

struct Forecast {
  Time time;
  std::string algorithm;
};

/// Times a sweep's collective on the engine, at one size after another.
class Forecaster final : private Observer {
 public:
  /// `cluster` is the sweep's own, or a copy with other figures.
  Forecaster(const PlacedSweep& placed, const Cluster& cluster, Warnings& warnings);

  Forecast at(Bytes whole_buffer);

 private:
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;

  const PlacedSweep& placed_;
  collectives::Selector selector_;
  Engine engine_;
  GroupId group_;
  Time start_;
  Forecast latest_;
};

}  // namespace rankcast::calibration
