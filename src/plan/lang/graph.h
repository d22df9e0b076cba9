#pragma once

#include <cstdint>
#include <vector>

#include "plan/lang/memory.h"

namespace rankcast::lang {

inline constexpr std::int32_t none = -1;

/// One end of a transfer. A transfer within a rank has only its receiving end, which does it all.
struct End {
  std::int32_t transfer = none;
  bool receives = false;

  auto operator<=>(const End&) const = default;
};

/// A step of the program, or a piece of one that fits a single instruction.
struct Transfer : ProgramStep {
  /// What each end must follow. They are on its own rank, and belong to earlier transfers.
  std::vector<End> before_send;
  std::vector<End> before_receive;
  /// The transfer whose receive could be fused with this one's send, and the reverse.
  std::int32_t feeder = none;
  std::int32_t forwarder = none;
  /// Whether what it writes is used by anything but its forwarder, or stays to the end.
  bool kept = false;
  /// Of a local transfer: the one that wrote the sum that it adds to, or else its source.
  std::int32_t producer = none;
  std::int32_t level = 0;  ///< The longest chain of transfers that it follows.

  [[nodiscard]] bool is_local() const { return source.rank == destination.rank; }
};

/// The program's transfers in its own order, with the dependencies that keep its meaning.
std::vector<Transfer> build_graph(const PlanProgram& program, const Memory& memory);

}  // namespace rankcast::lang
