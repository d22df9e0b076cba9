#pragma once

#include <memory>

#include "base/units.h"
#include "engine/contract/observer.h"
#include "rankcast/analysis.h"
#include "results/analysis/path_tracker.h"
#include "results/analysis/run_view.h"

namespace rankcast {

/// Totals what collectives, messages and links do. Its memory grows with the cluster and the
/// number of communicators, not with the number of nodes.
class Analyser final : public Observer {
 public:
  /// The view must outlive it.
  explicit Analyser(const RunView& run);
  ~Analyser() override;

  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;
  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_cells() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  void on_cells(const CellTimes& times) override;

  /// All but Analysis::free_network_ns, which takes a run of its own.
  [[nodiscard]] Analysis analysis(const TrackedPath& path) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
