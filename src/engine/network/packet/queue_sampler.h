#pragma once

#include <vector>

#include "engine/network/packet/fabric_state.h"

namespace rankcast::packet {

/// Serves the record's QueueWatches. Ports run at different times, so each takes its samples when
/// its queue is about to change, and they are sorted later.
class QueueSampler {
 public:
  explicit QueueSampler(const FabricState& fabric);

  /// Whether any sample is taken before `time`.
  [[nodiscard]] bool begins_before(Time time) const { return first_ < time; }
  /// The port's queue has stayed as it is until just before `time`.
  void sample_before(PortId port, Time time);
  /// No queue changes before `time` any more. It is Time::max() if all are empty.
  void settle(Time time);

 private:
  struct WatchState {
    const QueueWatch* watch;
    std::vector<Time> next_sample;  ///< By port.
    std::vector<QueueSample> samples;
    Time next_delivery;
  };

  void sample_before(WatchState& state, PortId port, Time time) const;

  const FabricState& fabric_;
  std::vector<WatchState> watches_;
  Time first_ = Time::max();
};

}  // namespace rankcast::packet
