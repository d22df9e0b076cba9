#pragma once

#include <optional>
#include <vector>

#include "engine/folding/solo_timings.h"

namespace rankcast::folding {

/// Names each class of ranks, and of groups, by its lowest member. Ranks of one class run the same
/// program, at the same place in groups of the same classes, with peers of the same classes, and
/// all their transfers take the same times when undisturbed.
struct Partition {
  std::vector<Rank> rank_twin;
  std::vector<GroupId> group_twin;
};

/// Empty if the classes are too many to be worth it, or if one rank has two peers or two groups of
/// one class, which a single stand-in could not tell apart.
std::optional<Partition> find_partition(const SoloTimings& timings);

}  // namespace rankcast::folding
