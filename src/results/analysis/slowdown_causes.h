#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/contract/observer.h"
#include "rankcast/job_results.h"
#include "results/analysis/run_view.h"
#include "results/analysis/solo_traffic.h"

namespace rankcast {

/// Watches jobs that run together, and finds who holds up whom, and where.
///
/// A collective or message that takes longer than it did alone blames the links that were the
/// fullest meanwhile, of those of its own that other jobs used too. It blames those jobs by their
/// bytes there. Each collective's and message's bytes count as spread evenly over its time.
class SlowdownCauses final : public Observer {
 public:
  /// `alone` is by job of the view. Both must outlive it.
  SlowdownCauses(const RunView& run, std::vector<const SoloTraffic*> alone);
  ~SlowdownCauses() override;

  [[nodiscard]] bool accepts_folding() const override { return true; }
  [[nodiscard]] bool accepts_sweeps() const override { return true; }
  [[nodiscard]] bool wants_swept_messages() const override { return true; }
  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;

  /// Once the run has ended: divides the job's delay in proportion to the blame.
  void explain(std::size_t job, double delay_ns, JobResult& result);

 private:
  /// A collective or a message, with only the links that several jobs use.
  struct Traffic {
    std::uint32_t job = 0;
    Time start;
    Time end;
    Time alone;
    double copies = 1;  ///< What it stands for in a folded run.
    const std::vector<LinkLoad>* loads = nullptr;
  };
  class ByteCurve;
  struct LinkCurves;

  void draw_curves();
  /// Adds to the blame by twin link and other job.
  void blame(const Traffic& traffic, std::map<LinkId, std::map<std::uint32_t, double>>& blames);

  const RunView& run_;
  std::vector<const SoloTraffic*> alone_;
  std::shared_ptr<const Twins> twins_;
  std::vector<std::uint32_t> users_;        ///< By link: how many jobs use it.
  std::vector<std::uint32_t> link_copies_;  ///< By twin link.
  std::unordered_map<const LinkLoad*, std::vector<LinkLoad>> shared_loads_;  ///< By all loads.
  std::map<std::pair<Rank, std::pair<Rank, Bytes>>, std::vector<LinkLoad>> message_loads_;
  std::unordered_map<std::uint64_t, Traffic> open_;  ///< By serial.
  std::vector<std::vector<Traffic>> traffic_;        ///< By job.
  std::vector<std::unique_ptr<LinkCurves>> curves_;  ///< By link.
};

}  // namespace rankcast
