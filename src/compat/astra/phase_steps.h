#pragma once

#include <cstdint>
#include <vector>

#include "compat/astra/chunk_phases.h"
#include "plan/plan.h"

namespace rankcast::astra {

/// One chunk's pass through one phase, as one member sees it.
struct Visit {
  const ChunkPhases& chunk_phases;
  const Phase& phase;
  std::uint32_t chunk = 0;
  std::uint32_t channel = 0;     ///< The first of channels_per_visit.
  std::uint32_t coordinate = 0;  ///< The member's place in the phase. Only trees read it.
};

inline constexpr std::uint32_t channels_per_visit = 2;

/// Where the order of a member's steps depends on when messages arrive, a visit adds lanes and
/// semaphores of its own to the role.
enum class Helpers : std::uint8_t {
  none,
  repeatable,  ///< They end as they began, so a loop can run them for chunk after chunk.
  single_use,
};

Helpers helpers_of(const ChunkPhases& chunk_phases, const Phase& phase);

/// Appends the visit to `steps`, the lane of its chunk.
void append_visit(const Visit& visit, std::vector<plan::Step>& steps, plan::Role& role);

/// Returns the number of the new semaphore.
std::int64_t add_semaphore(plan::Role& role, std::int64_t initial = 0);

}  // namespace rankcast::astra
