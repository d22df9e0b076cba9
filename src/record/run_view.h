#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "cluster/cluster.h"
#include "record/observer.h"
#include "workload/workload.h"

namespace rankcast {

/// What observers need to know of a run besides its events. Groups may be added while it runs.
struct RunView {
  const Cluster& cluster;
  const std::vector<Group>& groups;
  std::size_t ranks = 0;
  /// The rank in a job's peer slot.
  std::function<Rank(JobId job, std::uint32_t slot)> peer_of;

  /// Its number, if it has no name.
  [[nodiscard]] std::string group_name(GroupId group) const;
  [[nodiscard]] std::string link_name(LinkId link) const;
};

/// Unique among all nodes of a run.
constexpr std::uint64_t key_of(NodeRef node) {
  return std::uint64_t{node.job.index()} << 32 | node.index;
}

constexpr std::uint64_t key_of(const NodeEvent& event) { return key_of({event.job, event.index}); }

/// Spreads keys over a table whose size is a power of two.
struct KeyHash {
  constexpr std::size_t operator()(std::uint64_t key) const {
    key = (key ^ key >> 32) * 0x9e37'79b9'7f4a'7c15;
    return key ^ key >> 32;
  }
};

}  // namespace rankcast
