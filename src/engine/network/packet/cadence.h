#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"

namespace rankcast::packet {

/// Notices when a NIC that nothing disturbs has begun to repeat itself. If two rounds, in which
/// each ready connection sends once, differ only by a shift in time, then so will all further ones.
class Cadence {
 public:
  struct Beat {
    Time time;
    std::uint32_t pair = 0;
  };

  void clear() { beats_.clear(); }

  /// A packet has begun to leave. Returns whether the last two rounds were alike.
  bool repeats_after(Beat beat, std::size_t ready_pairs) {
    if (ready_pairs > longest_round) {
      return false;
    }
    if (beats_.size() >= 2 * ready_pairs) {
      beats_.erase(beats_.begin());
    }
    beats_.push_back(beat);
    if (beats_.size() != 2 * ready_pairs) {
      return false;
    }
    const std::span<const Beat> last = last_round();
    for (std::size_t i = 0; i < ready_pairs; ++i) {
      if (last[i].pair != beats_[i].pair || last[i].time != beats_[i].time + period() ||
          std::ranges::count(last, last[i].pair, &Beat::pair) > 1) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::span<const Beat> last_round() const {
    return std::span(beats_).subspan(beats_.size() / 2);
  }
  [[nodiscard]] Time period() const { return last_round().front().time - beats_.front().time; }

 private:
  static constexpr std::size_t longest_round = 16;

  std::vector<Beat> beats_;
};

}  // namespace rankcast::packet
