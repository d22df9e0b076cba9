#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/contract/observer.h"
#include "results/analysis/run_view.h"
#include "results/analysis/slice.h"

namespace rankcast {

/// The use of each link over time, in a fixed number of bins that widen as the run goes on.
/// As an observer it spreads the bytes of each collective and message evenly over its duration,
/// which costs the engine nothing. Fed with LinkUse instead, it is exact.
class LinkHeat final : public Observer {
 public:
  /// The cluster must outlive it.
  explicit LinkHeat(const Cluster& cluster);

  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_swept_messages() const override { return true; }
  [[nodiscard]] bool wants_cells() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  void on_cells(const CellTimes& times) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;

  void add(LinkId link, Time start, Time end, double utilisation);

  /// On a very large cluster only a sample of the links is followed.
  [[nodiscard]] bool sampled() const { return one_in_ > 1; }
  [[nodiscard]] Time bin_width() const { return bin_width_; }
  /// By bin, the share of it for which the link was full. Empty if it carried nothing.
  [[nodiscard]] std::span<const float> of(LinkId link) const { return rows_[row_of(link)]; }
  /// The links that carried something, the busiest first.
  [[nodiscard]] std::vector<LinkId> used_links() const;

 private:
  struct OpenLoads {
    Time start;
    std::span<const LinkLoad> loads;
  };

  [[nodiscard]] std::size_t row_of(LinkId link) const;
  [[nodiscard]] bool follows(LinkId link) const;
  void spread(LinkLoad load, Time start, Time end);
  void widen_bins();

  const Cluster& cluster_;
  std::size_t one_in_;
  std::size_t bins_;
  Time bin_width_{1};
  std::vector<std::vector<float>> rows_;
  std::vector<LinkId> heated_;  ///< Those that have rows.
  std::unordered_map<std::uint64_t, OpenLoads> open_;
  std::shared_ptr<const Twins> twins_;
};

}  // namespace rankcast
