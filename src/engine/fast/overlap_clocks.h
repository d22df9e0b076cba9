#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.h"
#include "engine/contract/rules.h"

namespace rankcast::engine {

/// For each rank, a clock that runs only while a simulated collective runs on it.
class OverlapClocks {
 public:
  /// With no ranks it is switched off.
  explicit OverlapClocks(std::size_t ranks) : clocks_(ranks) {}

  [[nodiscard]] bool enabled() const { return !clocks_.empty(); }

  /// Only differences count, so the blocks' sum may wrap round.
  [[nodiscard]] CollectiveOverlap read(Rank rank, Time now) const {
    const RankClock& clock = clocks_[rank.index()];
    const Time passed = clock.collectives > 0 ? now - clock.since : Time();
    return {clock.total.time + passed,
            clock.total.block_picoseconds + std::uint64_t{clock.blocks} * passed.count()};
  }

  [[gnu::always_inline]] void prefetch(Rank rank) const {
    __builtin_prefetch(&clocks_[rank.index()]);
  }

  /// `count` is 1 when a collective of so many blocks starts on the rank, and -1 when it ends.
  void add_collectives(Rank rank, Time now, std::int32_t count, std::uint32_t blocks) {
    if (enabled()) {
      RankClock& clock = clocks_[rank.index()];
      clock = {read(rank, now), now, clock.collectives + count, clock.blocks + count * blocks};
    }
  }

 private:
  struct RankClock {
    CollectiveOverlap total;
    Time since;
    std::int32_t collectives = 0;
    std::uint32_t blocks = 0;
  };

  std::vector<RankClock> clocks_;
};

}  // namespace rankcast::engine
