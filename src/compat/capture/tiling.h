#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/ids.h"

namespace rankcast::recording {

/// Where a rank lies among shifted copies of some ranks.
struct TilePlace {
  std::int64_t shift = 0;
  std::uint32_t position = 0;
};

/// By rank, if copies of `tile` cover all ranks exactly, and the tile itself is one of them.
std::optional<std::vector<TilePlace>> tile_ranks(std::span<const Rank> tile, std::uint32_t ranks);

}  // namespace rankcast::recording
