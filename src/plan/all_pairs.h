#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "plan/schedule.h"

// A schedule in which every member sends to every other can be kept as a *pattern*, whose size does
// not grow with the pairs. Its lanes and counters are those of member 0, and each member has a
// copy. Its member_sets are the nodes. Its transfers come in twos, on paths to `peers_in_node` and
// then to `peers_in_other_nodes`. Together they stand for a transfer to each other member, in the
// order of distance, and their `counter` is the receiver's. They do not block.

namespace rankcast::plan {

// In Path::to.
inline constexpr std::uint32_t peers_in_node = 0xffff'fffe;
inline constexpr std::uint32_t peers_in_other_nodes = 0xffff'ffff;

inline bool is_pair_pattern(const Schedule& schedule) {
  return !schedule.paths.empty() && schedule.paths.front().to == peers_in_node;
}

/// By member: the number of its node in a pattern.
std::vector<std::uint32_t> nodes_in_pattern(const Schedule& pattern);

/// A pattern written out for every pair. Any other schedule is returned as it is.
std::shared_ptr<const Schedule> in_full(const std::shared_ptr<const Schedule>& schedule);

struct PatternPeer {
  std::uint32_t member = 0;
  bool is_in_node = false;
  std::uint32_t channel = 0;
};

/// Writes a pattern out for other members than its own, with the peers that `list_peers` appends.
Schedule write_out(const Schedule& pattern, std::uint32_t members,
                   const std::function<void(std::uint32_t, std::vector<PatternPeer>&)>& list_peers);

}  // namespace rankcast::plan
