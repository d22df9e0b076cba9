#include "results/analysis/fan_out.h"

#include <algorithm>

namespace rankcast {

bool FanOut::wants_plan_steps() const {
  return std::ranges::any_of(observers_, &Observer::wants_plan_steps);
}

bool FanOut::wants_link_rates() const {
  return std::ranges::any_of(observers_, &Observer::wants_link_rates);
}

PacketRecord* FanOut::packet_record() {
  for (Observer* observer : observers_) {
    if (PacketRecord* record = observer->packet_record()) {
      return record;
    }
  }
  return nullptr;
}

bool FanOut::accepts_folding() const {
  return std::ranges::all_of(observers_, &Observer::accepts_folding);
}

bool FanOut::accepts_sweeps() const {
  return std::ranges::all_of(observers_, &Observer::accepts_sweeps);
}

bool FanOut::wants_swept_messages() const {
  return std::ranges::any_of(observers_, &Observer::wants_swept_messages);
}

bool FanOut::wants_cells() const { return std::ranges::any_of(observers_, &Observer::wants_cells); }

void FanOut::on_fold(const std::shared_ptr<const Twins>& twins) {
  for (Observer* observer : observers_) {
    observer->on_fold(twins);
  }
}

void FanOut::on_cells(const CellTimes& times) {
  for (Observer* observer : observers_) {
    observer->on_cells(times);
  }
}

void FanOut::on_sweep(const std::shared_ptr<SweptRun>& run) {
  for (Observer* observer : observers_) {
    observer->on_sweep(run);
  }
}

void FanOut::on_nodes(std::span<const NodeEvent> events) {
  for (Observer* observer : observers_) {
    observer->on_nodes(events);
  }
}

void FanOut::on_collective_start(const CollectiveStart& event) {
  for (Observer* observer : observers_) {
    observer->on_collective_start(event);
  }
}

void FanOut::on_collective_end(const CollectiveEnd& event) {
  for (Observer* observer : observers_) {
    observer->on_collective_end(event);
  }
}

void FanOut::on_message(const MessageEvent& event) {
  for (Observer* observer : observers_) {
    observer->on_message(event);
  }
}

void FanOut::on_plan_step(const PlanStepEvent& event) {
  for (Observer* observer : observers_) {
    observer->on_plan_step(event);
  }
}

void FanOut::on_link(const LinkEvent& event) {
  for (Observer* observer : observers_) {
    observer->on_link(event);
  }
}

}  // namespace rankcast
