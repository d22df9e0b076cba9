#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/bench/timer/collective_timer.h"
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
  /// The custom plan that ran, if any.
  [[nodiscard]] const plan::Plan* plan() const;
};

using ClusterOfSize = std::function<std::shared_ptr<const Cluster>(std::uint32_t gpus)>;

/// Takes the first GPUs of each of the first hosts.
PlacedSweep place_sweep(Sweep sweep, const ClusterOfSize& cluster_of_size);

struct Forecast {
  Time time;
  std::string algorithm;
};

/// Times a sweep's collective on the engine, at one size after another.
class Forecaster {
 public:
  /// `cluster` is the sweep's own, or a copy with other figures.
  Forecaster(const PlacedSweep& placed, const Cluster& cluster, Warnings& warnings);

  Forecast at(Bytes whole_buffer);

 private:
  const PlacedSweep& placed_;
  collectives::Selector selector_;
  CollectiveTimer timer_;
  Engine engine_;
  GroupId group_;
};

}  // namespace rankcast::calibration
