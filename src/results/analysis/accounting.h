#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "engine/contract/observer.h"
#include "results/analysis/time_by_level.h"

namespace rankcast {

/// Where one rank's time went. compute + exposed_comm + other == finish.
struct RankAccount {
  Time finish;
  Time compute;       ///< The union of its GPU compute nodes.
  Time exposed_comm;  ///< No GPU compute runs, and a collective, send or receive is open.
  Time other;         ///< CPU work, memory accesses and idle time.
  Time waiting;       ///< The part of exposed_comm in which nothing that is open has started.
  Time hidden_comm;   ///< The part of compute in which communication is under way.

  friend bool operator==(const RankAccount&, const RankAccount&) = default;
};

/// Adds up each rank's intervals as the run goes by.
class Accounting final : public Observer {
 public:
  explicit Accounting(std::size_t ranks) : ranks_(ranks) {}

  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_cells() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override { twins_ = twins; }
  void on_nodes(std::span<const NodeEvent> events) override;
  void on_cells(const CellTimes& times) override;

  [[nodiscard]] std::size_t rank_count() const { return ranks_.size(); }
  /// Up to the rank's latest event.
  [[nodiscard]] RankAccount of(Rank rank) const;
  /// The latest finish of any rank.
  [[nodiscard]] Time finish() const;

 private:
  /// One cache line.
  struct alignas(64) Ledger {
    Time latest;
    std::array<Time, 5> spent;  ///< By what the rank was doing.
    std::int32_t computing = 0;
    std::int32_t waiting = 0;
    std::int32_t communicating = 0;
  };

  std::vector<Ledger> ranks_;
  std::shared_ptr<const Twins> twins_;

  const SweptRows* rows_of_ = nullptr;  ///< The program of the latest cells.
  LevelRows spending_;
  LevelRows transfers_;
  std::vector<Time> scratch_;
};

}  // namespace rankcast
