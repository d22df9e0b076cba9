#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast::engine {

/// For each rank, a clock that runs only while a simulated collective runs on it.
class OverlapClocks {
 public:
  /// With no ranks it is switched off.
  explicit OverlapClocks(std::size_t ranks) : clocks_(ranks) {}

  [[nodiscard]] bool enabled() const { return !clocks_.empty(); }

  [[nodiscard]] Time read(Rank rank, Time now) const {
    const RankClock& clock = clocks_[rank.index()];
    return clock.total + (clock.collectives > 0 ? now - clock.since : Time());
  }

  [[gnu::always_inline]] void prefetch(Rank rank) const {
    __builtin_prefetch(&clocks_[rank.index()]);
  }

  void add_collectives(Rank rank, Time now, std::int32_t count) {
    if (enabled()) {
      RankClock& clock = clocks_[rank.index()];
      clock = {read(rank, now), now, clock.collectives + count};
    }
  }

 private:
  struct RankClock {
    Time total;
    Time since;
    std::int32_t collectives = 0;
  };

  std::vector<RankClock> clocks_;
};

}  // namespace rankcast::engine
