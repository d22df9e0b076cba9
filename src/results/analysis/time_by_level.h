#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/contract/swept_run.h"

namespace rankcast {

/// What a node makes its rank do until it starts, and from then on. Of two things that a rank does
/// at once, the one with the higher level takes the time. Level 0 is nothing.
struct NodeLevels {
  std::uint32_t reached = 0;
  std::uint32_t started = 0;
};

/// How long each rank spent at each level up to its finish, by level x columns + column. `rows` has
/// the levels of each row, all below `levels`.
std::vector<Time> time_by_level(const CellTimes& times, std::span<const NodeLevels> rows,
                                std::size_t levels, std::vector<Time>& scratch);

}  // namespace rankcast
