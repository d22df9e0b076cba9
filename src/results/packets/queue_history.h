#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "engine/contract/packet_record.h"

namespace rankcast {

/// The longest queue of each port in each bin of time. Bins widen as the run goes on.
class QueueHistory {
 public:
  static constexpr Time sample_interval = microseconds(1);

  void add(std::span<const QueueSample> samples);

  [[nodiscard]] Time bin_width() const { return bin_width_; }
  /// In bytes, up to the last bin with a queue.
  [[nodiscard]] std::span<const float> of(PortId port) const;

 private:
  static constexpr std::size_t most_bins = 2048;

  void widen();

  Time bin_width_ = sample_interval;
  std::map<PortId, std::vector<float>> bins_;
};

}  // namespace rankcast
