#pragma once

#include <cstdint>
#include <span>

#include "engine/folding/symmetry.h"

namespace rankcast::engine {

/// One call of a group that is its own twin.
struct CallToFold {
  GroupId group;
  std::size_t call = 0;
  /// For each member of the folded group, the first real member that it stands for.
  std::span<const std::uint32_t> members;
};

/// What the engine executes for that call on all groups of the class: one lane, counter and path
/// of each class or, if the group is alone on its links, a delay for each member.
RoutedSchedule fold_schedule(const Survey& survey, const Symmetry& symmetry, PathRouter& router,
                             const CallToFold& call);

}  // namespace rankcast::engine
