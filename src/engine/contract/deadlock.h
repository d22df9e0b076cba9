#pragma once

#include <string>
#include <vector>

#include "base/ids.h"
#include "workload/program.h"

namespace rankcast {

/// A node in which ranks wait for ever.
struct Stall {
  const Node* node = nullptr;
  std::string group;  ///< Of a collective.
  std::vector<Rank> waiting;
  /// Empty if all members of a collective have started it, and its plan hangs.
  std::vector<Rank> awaited;
};

/// Throws the error that says who waits for whom, a cycle of waits first.
[[noreturn]] void report_deadlock(std::vector<Stall> stalls);

/// Throws the error for a rank that is stuck although it waits for no other.
[[noreturn]] void report_cyclic_program(Rank rank);

/// Throws the error for two members that start different collectives at one position.
[[noreturn]] void report_crossed_collectives(const std::string& group, Rank first_rank,
                                             const Node& first, Rank second_rank,
                                             const Node& second);

/// Whether two members' nodes can be the same collective.
inline bool same_collective(const Node& a, const Node& b) {
  return a.collective == b.collective &&
         (a.bytes == b.bytes || a.collective == Collective::alltoall);
}

}  // namespace rankcast
