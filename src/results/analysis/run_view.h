#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "cluster/cluster.h"
#include "engine/contract/observer.h"
#include "workload/costs/rank_program.h"
#include "workload/workload.h"

namespace rankcast {

/// The ranks and groups of one of several jobs in a run.
struct JobSpan {
  std::string name;
  std::uint32_t first_rank = 0;
  std::uint32_t ranks = 0;
  std::uint32_t first_group = 0;
};

/// What observers need to know of a run besides its events. Its owner may add groups and renew
/// `rank programs` while it runs.
struct RunView {
  const Cluster& cluster;
  const std::vector<Group>& groups;
  std::span<const RankProgram> rank_programs;  ///< By RankProgramId.
  std::size_t ranks = 0;
  std::span<const JobSpan> jobs;  ///< In the order of their ranks. Empty for a lone workload.

  /// There must be jobs.
  [[nodiscard]] std::uint32_t job_of(Rank rank) const;
  /// "Rank 3", or with jobs "Rank 67: llama 3".
  [[nodiscard]] std::string rank_name(Rank rank) const;
  /// Its number, if it has no name. With jobs, it follows its job's name.
  [[nodiscard]] std::string group_name(GroupId group) const;
  [[nodiscard]] std::string link_name(LinkId link) const;
};

/// Unique among all nodes of a run.
constexpr std::uint64_t key_of(NodeRef node) {
  return std::uint64_t{node.rank_program.index()} << 32 | node.index;
}

constexpr std::uint64_t key_of(const NodeEvent& event) {
  return key_of({event.rank_program, event.index});
}

inline std::string_view algorithm_of(const plan::Schedule* schedule) {
  return schedule != nullptr ? std::string_view(schedule->algorithm) : "replayed";
}

/// Spreads keys over a table whose size is a power of two.
struct KeyHash {
  constexpr std::size_t operator()(std::uint64_t key) const {
    key = (key ^ key >> 32) * 0x9e37'79b9'7f4a'7c15;
    return key ^ key >> 32;
  }
};

}  // namespace rankcast
