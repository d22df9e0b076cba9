#pragma once

#include <cstdint>
#include <string>

#include "workload/workload.h"

namespace rankcast {

/// Groups of `size` members that are `stride` ranks apart.
struct Tiling {
  std::int64_t stride = 1;
  std::int64_t size = 1;
};

/// Covers the ranks, whose number stride x size must divide, with such groups: "name", or "name.0",
/// "name.1" and so on. Returns the slot that they take, which is the same in every rank.
std::uint32_t add_tiled_groups(Workload& workload, const std::string& name, Tiling tiling);

}  // namespace rankcast
