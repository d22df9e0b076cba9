#include "compat/capture/tiling.h"

#include <algorithm>

namespace rankcast::recording {

/// The lowest rank that is left can only be the lowest of its copy, so there is no choice.
std::optional<std::vector<TilePlace>> tile_ranks(std::span<const Rank> tile, std::uint32_t ranks) {
  const std::int64_t lowest = std::ranges::min(tile).index();
  std::vector<TilePlace> places(ranks);
  std::vector<bool> covered(ranks);
  for (std::int64_t first = 0; first < ranks; ++first) {
    if (covered[first]) {
      continue;
    }
    for (std::uint32_t position = 0; position < tile.size(); ++position) {
      const std::int64_t rank = tile[position].index() + first - lowest;
      if (rank >= ranks || covered[rank]) {
        return std::nullopt;
      }
      covered[rank] = true;
      places[rank] = {first - lowest, position};
    }
  }
  return places[lowest].shift == 0 ? std::optional(std::move(places)) : std::nullopt;
}

}  // namespace rankcast::recording
