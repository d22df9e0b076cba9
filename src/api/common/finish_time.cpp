#include "api/common/finish_time.h"

#include <algorithm>

#include "engine/contract/swept_run.h"

namespace rankcast {
namespace {

class LatestEvent final : public Observer {
 public:
  void on_nodes(std::span<const NodeEvent> events) override {
    time = events.empty() ? time : std::max(time, events.back().time);
  }
  void on_sweep(const std::shared_ptr<SweptRun>& run) override { time = run->finish(); }
  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }

  Time time;
};

}  // namespace

Time finish_of(const Simulation& simulation, const SimulationOptions& options) {
  LatestEvent latest;
  execute(simulation, options, latest);
  return latest.time;
}

}  // namespace rankcast
