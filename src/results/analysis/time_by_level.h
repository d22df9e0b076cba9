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

/// The parts of a program's rows, sorted into levels.
class LevelRows {
 public:
  /// A node's wait for its start, its work from then on, or both.
  struct Span {
    std::uint32_t row = 0;
    bool has_wait = false;
    bool has_work = false;
  };

  LevelRows() = default;
  /// `rows` has the levels of each row, all below `levels`.
  LevelRows(std::span<const NodeLevels> rows, std::size_t levels);

  /// How long each rank spent at each level up to its finish, by level x columns + column.
  [[nodiscard]] std::vector<Time> time_by_level(const CellTimes& times,
                                                std::vector<Time>& scratch) const;

 private:
  std::vector<std::vector<Span>> spans_;  ///< By level, in the order of rows.
  std::size_t span_count_ = 0;
};

}  // namespace rankcast
