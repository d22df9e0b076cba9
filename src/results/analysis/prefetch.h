#pragma once

#include <span>
#include <vector>

#include "engine/contract/observer.h"

namespace rankcast {

/// A large run's state by rank is seldom in the cache. Asking for all that a batch needs at once
/// lets the misses overlap. Unless it is inlined, g++ drops the call as having no effect.
template <typename RankState>
[[gnu::always_inline]] inline void prefetch_ranks(std::span<const NodeEvent> events,
                                                  const std::vector<RankState>& ranks) {
  for (const NodeEvent& event : events) {
    __builtin_prefetch(&ranks[event.rank.index()], 1);
  }
}

}  // namespace rankcast
