#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "workload/formats/json/rank_set.h"
#include "workload/workload.h"

namespace rankcast::trace_json {

// A JSON workload as its file states it, before it is spread over the ranks.

inline constexpr std::int64_t format_version = 1;
/// In place of an index into one of WorkloadSpec's tables.
inline constexpr std::uint32_t unstated = 0xffff'ffff;

/// A node's CommGroups. Each rank runs the node in the one of them that it belongs to.
struct GroupList {
  std::vector<GroupId> groups;
  RankLookup position_of;
};

struct PeerRule {
  std::vector<Rank> listed;  ///< One for all ranks, or one for each. If empty, `offset` applies.
  std::int64_t offset = 0;   ///< From the rank itself, wrapping around.
  std::uint32_t rank_set = unstated;

  friend auto operator<=>(const PeerRule&, const PeerRule&) = default;
};

/// Values that differ between the ranks or groups of a node. Each list is empty if they do not.
struct Variations {
  std::vector<Time> time_by_rank;
  std::vector<double> flops_by_rank;
  std::vector<Time> time_by_group;
  std::vector<Bytes> bytes_by_group;
  std::vector<std::shared_ptr<const PairSizes>> pairs_by_group;

  [[nodiscard]] bool by_rank() const { return !time_by_rank.empty() || !flops_by_rank.empty(); }
  [[nodiscard]] bool by_group() const {
    return !time_by_group.empty() || !bytes_by_group.empty() || !pairs_by_group.empty();
  }
};

struct NodeSpec {
  Node& node;                        ///< In its ProgramSpec.
  std::size_t first_dependency = 0;  ///< Data dependencies come first, then control ones.
  std::uint32_t data_deps = 0;
  std::uint32_t ctrl_deps = 0;
  std::uint32_t rank_set = unstated;
  std::uint32_t group_list = unstated;
  std::uint32_t peer_rule = unstated;
  std::unique_ptr<Variations> variations;

  /// The node as it is in the group at this position of its list.
  [[nodiscard]] Node in_group(std::uint32_t position) const;
};

struct ProgramSpec {
  std::uint32_t rank_set = unstated;
  std::vector<NodeSpec> nodes;
  /// What `nodes` refer to: those of the file, which a program can take over whole, then any
  /// others.
  std::vector<Node> stated;
  std::list<Node> derived;
  std::vector<std::uint64_t> dependencies;
  std::vector<Time> start;  ///< None, one for all ranks, or one for each.
  std::shared_ptr<const Attributes> attributes;
};

struct WorkloadSpec {
  std::string path;
  std::uint32_t ranks = 0;
  GroupId world;
  std::vector<ProgramSpec> programs;
  std::vector<RankLookup> rank_sets;  ///< Each gives a rank's position as listed.
  std::vector<GroupList> group_lists;
  std::vector<PeerRule> peer_rules;
};

/// Ranks that run the same nodes share a program. A rank in no program is idle.
std::vector<RankTrace> spread_over_ranks(WorkloadSpec spec, Warnings& warnings);

}  // namespace rankcast::trace_json
