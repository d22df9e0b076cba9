#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "workload/formats/kineto/rank_graph.h"

namespace rankcast::kineto {

/// The members of a collective end within this of each other, unless their clocks differ.
inline constexpr std::int64_t clock_tolerance_ns = 500'000;

/// One rank's use of a communicator.
struct Membership {
  std::uint32_t graph = 0;  ///< The rank's position among those that were read.
  std::vector<const CommNode*> collectives;
  std::vector<const CommNode*> transfers;
};

struct Communicator {
  std::string name;
  std::vector<std::int64_t> members;  ///< Ranks of the recorded job. Empty if not known.
  std::string description;
  std::vector<Membership> uses;  ///< Of the ranks that were read, in rank order.
  /// Collectives that another member's profile began too late or ended too early to hold.
  std::vector<const CommNode*> unpaired;
};

/// Whether both have the same kind and size, as one collective has on all members.
bool same_call(const CommNode* a, const CommNode* b);

/// Groups the ranks' communication by the process groups that the profiles name. Where they name
/// none, each stream is taken for one communicator, and is matched to those of the other ranks that
/// ran the same collectives at the same time. Kernels launched before the profile are left out.
std::vector<Communicator> find_communicators(const std::vector<RankGraph>& graphs,
                                             std::int64_t world_size, Warnings& warnings);

/// Moves the start of each rank whose clock disagrees with the ends of its collectives.
void align_clocks(std::vector<RankGraph>& graphs, const std::vector<Communicator>& communicators,
                  Warnings& warnings);

}  // namespace rankcast::kineto
