#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/contract/observer.h"

namespace rankcast {

/// Passes each event to several observers, in the order in which they were added.
class FanOut final : public Observer {
 public:
  /// The observer must outlive the run, and be added before an engine is made.
  void add(Observer& observer) { observers_.push_back(&observer); }

  [[nodiscard]] bool wants_plan_steps() const override;
  [[nodiscard]] bool wants_link_rates() const override;
  [[nodiscard]] PacketRecord* packet_record() override;
  [[nodiscard]] bool accepts_folding() const override;
  [[nodiscard]] bool accepts_sweeps() const override;
  [[nodiscard]] bool wants_swept_messages() const override;
  [[nodiscard]] bool wants_cells() const override;

  void on_fold(const std::shared_ptr<const Twins>& twins) override;
  void on_cells(const CellTimes& times) override;
  void on_sweep(const std::shared_ptr<SweptRun>& run) override;

  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_collective_end(const CollectiveEnd& event) override;
  void on_message(const MessageEvent& event) override;
  void on_plan_step(const PlanStepEvent& event) override;
  void on_link(const LinkEvent& event) override;

 private:
  std::vector<Observer*> observers_;
};

}  // namespace rankcast
