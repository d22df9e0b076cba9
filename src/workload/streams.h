#pragma once

#include <cstdint>
#include <vector>

#include "workload/program.h"

namespace rankcast {

inline constexpr std::uint32_t no_predecessor = 0xffff'ffff;

/// For each node, the one launched before it on its stream.
std::vector<std::uint32_t> stream_predecessors(const Program& program);

}  // namespace rankcast
