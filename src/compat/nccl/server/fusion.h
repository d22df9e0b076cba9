#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "workload/program.h"

namespace rankcast::live {

/// Collectives that are timed as one.
struct Fused {
  Node node;
  std::vector<std::size_t> calls;  ///< Their positions in the group.
};

/// In one ncclGroup, a communicator's like collectives share a launch and the channels, and the
/// library chooses their algorithm by their total size. The result is in the order of first calls.
std::vector<Fused> fuse(std::span<const Node> calls);

}  // namespace rankcast::live
