#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "engine/contract/packet_record.h"

namespace rankcast::packet {

/// One alarm for each port. Most are moved before they ring, which would fill a heap with stale
/// entries, so they are the leaves of a tree in which each node holds the earliest below it.
class PortAlarms {
 public:
  explicit PortAlarms(std::size_t ports)
      : leaves_(std::bit_ceil(ports)), times_(2 * leaves_, Time::max()) {}

  /// Time::max() turns it off.
  void set(PortId port, Time time) {
    for (std::size_t node = leaves_ + port; node > 0 && times_[node] != time; node /= 2) {
      times_[node] = time;
      time = std::min(time, times_[node ^ 1]);
    }
  }
  [[nodiscard]] Time earliest() const { return times_[1]; }

  /// Turns off the alarms before `end`, and gives each port to `ring`.
  template <typename Ring>
  void ring_before(Time end, const Ring& ring) {
    if (earliest() < end) {
      ring_below(1, end, ring);
    }
  }

 private:
  template <typename Ring>
  void ring_below(std::size_t node, Time end, const Ring& ring) {
    if (node >= leaves_) {
      times_[node] = Time::max();
      ring(static_cast<PortId>(node - leaves_));
      return;
    }
    for (const std::size_t child : {2 * node, 2 * node + 1}) {
      if (times_[child] < end) {
        ring_below(child, end, ring);
      }
    }
    times_[node] = std::min(times_[2 * node], times_[2 * node + 1]);
  }

  std::size_t leaves_;
  std::vector<Time> times_;
};

}  // namespace rankcast::packet
