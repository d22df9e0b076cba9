#pragma once

#include <memory>
#include <vector>

#include "engine/contract/observer.h"
#include "rankcast/breakdown.h"
#include "results/analysis/run_view.h"

namespace rankcast {

/// A time below this share of the step is noise, and is not listed.
inline constexpr double noise_share = 1e-4;

/// Gives each instant of each rank to one cause: the first, in a fixed order, of those that are
/// open. Rank program i must be that of rank i.
class Breakdown final : public Observer {
 public:
  /// The view must outlive it.
  explicit Breakdown(const RunView& run);
  ~Breakdown() override;

  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_cells() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  void on_nodes(std::span<const NodeEvent> events) override;
  void on_cells(const CellTimes& times) override;

  /// Of the mean rank, up to the last rank's finish. Noise is added to the largest part.
  [[nodiscard]] std::vector<StepPart> parts() const;
  /// Likewise of some ranks, which do nothing before `start`, from then on.
  [[nodiscard]] std::vector<StepPart> parts_of(std::size_t first_rank, std::size_t ranks,
                                               Time start) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
