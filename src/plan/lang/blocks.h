#pragma once

#include <cstdint>
#include <vector>

#include "plan/lang/graph.h"

namespace rankcast::lang {

struct ThreadBlock {
  std::int32_t rank = 0;
  std::int32_t number = none;  ///< The program's own, if it names this block.
  std::int32_t channel = none;
  std::int32_t send_peer = none;
  std::int32_t receive_peer = none;
  /// The lines that gave it its channel and its peers.
  std::uint32_t channel_line = 0;
  std::uint32_t send_line = 0;
  std::uint32_t receive_line = 0;
};

/// Where a transfer runs. A local one has only a receiving block.
struct Seat {
  std::int32_t connection = none;
  std::int32_t send_block = none;
  std::int32_t receive_block = none;

  [[nodiscard]] std::int32_t block(bool receives) const {
    return receives ? receive_block : send_block;
  }
};

struct Seating {
  std::vector<ThreadBlock> blocks;
  std::vector<Seat> seats;  ///< By transfer.
  std::int32_t connections = 0;
  std::int32_t channels = 1;
};

/// Keeps the channels and blocks that the program names, and chooses the rest, so that each end of
/// a connection has one block. Throws wrong_input if the program's own choices conflict.
Seating assign_blocks(const PlanProgram& program, const std::vector<Transfer>& transfers);

}  // namespace rankcast::lang
