#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "api/common/execute.h"
#include "base/units.h"
#include "rankcast/run.h"

namespace rankcast {

/// Runs the same rank programs as if collectives and messages took no time, on another core while
/// the real run goes on. Ranks still wait for one another.
class FreeNetworkRun {
 public:
  /// Starts it, if OutputOptions::free_network says so. Both must outlive it.
  FreeNetworkRun(const Simulation& simulation, const RunOptions& options);
  /// Abandons the run, if it is still going.
  ~FreeNetworkRun() { is_abandoned_ = true; }

  /// Waits for its finish. Empty if it was not wanted, or if its order of events deadlocks, as it
  /// can with one communication slot.
  std::optional<Time> finish();

 private:
  const RunOptions& options_;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<double> share_done_ = 0;
  std::future<std::optional<Time>> finish_;  ///< Last, since its destructor waits for the thread.
};

}  // namespace rankcast
