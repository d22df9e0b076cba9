#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.h"

namespace rankcast {

/// How a run is folded. Of each class of symmetric ranks, groups or links, the lowest is simulated
/// for all. It is their *twin*, and its own.
struct Twins {
  std::vector<Rank> of_rank;
  std::vector<GroupId> of_group;
  std::vector<LinkId> of_link;
  std::vector<std::uint32_t> rank_copies;   ///< By twin, the size of its class.
  std::vector<std::uint32_t> group_copies;  ///< Likewise.

  /// How many members of a real group this member of the folded group stands for.
  [[nodiscard]] std::uint32_t member_copies(GroupId group, Rank member) const {
    return rank_copies[member.index()] / group_copies[group.index()];
  }
};

}  // namespace rankcast
