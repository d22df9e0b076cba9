#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/contract/swept_run.h"

namespace rankcast {

/// A set of the things that a rank can do at once.
using Activities = std::uint8_t;

inline constexpr Activities is_waiting = 1;  ///< For the peers of a collective or a receive.
inline constexpr Activities is_communicating = 2;
inline constexpr Activities is_computing = 4;  ///< On the GPU.
inline constexpr std::size_t activity_kinds = 3;
inline constexpr std::size_t activity_sets = 1U << activity_kinds;

/// What a node makes its rank do until it starts, and from then on.
struct NodeActivities {
  Activities reached = 0;
  Activities started = 0;
};

constexpr NodeActivities activities_of(NodeKind kind, bool on_cpu) {
  switch (kind) {
    case NodeKind::compute:
      return {0, on_cpu ? Activities{0} : is_computing};
    case NodeKind::collective:
    case NodeKind::receive:
      return {is_waiting, is_communicating};
    case NodeKind::send:
      return {0, is_communicating};
    default:
      return {};
  }
}

/// How long each rank of a cell did exactly each set of activities, by set x width + place.
std::vector<Time> time_by_activities(const CellTimes& times);

}  // namespace rankcast
