#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rankcast/inputs.h"

// Options that take a name take the words of the flag of the same name, and empty is the default.

namespace rankcast {

struct Progress {
  double done = 0;  ///< From 0 to 1.
  std::string note;
};

/// What `run` and `bench` have in common.
struct SimulationOptions {
  ClusterHandle cluster;
  std::string system;  ///< The path of ASTRA-sim's system.json.
  std::vector<PlanHandle> plans;
  std::string network_model;  ///< "flow", "ideal", "store-forward" or "packet".
  /// Lets the packet model jump over stretches in which all rates are steady. This is approximate.
  bool skip_steady_states = false;
  std::string engine;  ///< "fast" or "reference". The results are the same.
  /// Shortcuts of the fast engine to turn off, or "all". The results are the same.
  std::vector<std::string> disabled_fast_paths;

  /// Called every few milliseconds of work. It may throw to abandon the simulation.
  std::function<void(const Progress&)> progress;
  /// Told, before a simulation starts, if it will take very long.
  std::function<void(const std::string&)> notice;
};

}  // namespace rankcast
