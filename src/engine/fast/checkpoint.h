#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/network/network.h"
#include "plan/schedule.h"

namespace rankcast::engine {

/// A lane's place in its ops.
struct LanePosition {
  std::uint32_t next_op = 0;
  std::array<std::int64_t, plan::max_loop_depth> passes{};  ///< Finished, by depth of loop.
};

/// A running collective, when all that is due at `time` has happened. It passes in this form
/// between running ahead and running message by message.
struct Checkpoint {
  struct Lane {
    LanePosition position;
    Time delayed_until;  ///< No later than `time`, unless it is in a delay.
    bool has_ended = false;
  };
  /// One that has not arrived.
  struct Transfer {
    TransferProgress progress;
    std::uint32_t lane = 0;
    std::uint32_t op = 0;
  };

  [[nodiscard]] bool has_left(const Transfer& transfer) const {
    return transfer.progress.remaining == 0 && transfer.progress.time <= time;
  }

  Time time;
  std::vector<Lane> lanes;
  std::vector<std::int64_t> counters;
  std::vector<Transfer> transfers;
};

}  // namespace rankcast::engine
