#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "workload/formats/json/spec.h"
#include "workload/group_table.h"

namespace rankcast {
class JsonValue;
}

namespace rankcast::trace_json {

/// What the nodes of one file share: its groups, and each distinct rank set, group list and peer
/// rule, which are stored once in the WorkloadSpec.
class Tables {
 public:
  Tables(WorkloadSpec& spec, GroupTable& groups) : spec_(spec), groups_(groups) {}

  void define_communicator(const JsonValue& communicator);

  // Each returns an index into the spec's table.
  std::uint32_t rank_set(const JsonValue& ranks);
  /// The rank set of all the members of a group list, ascending.
  std::uint32_t members_of(std::uint32_t group_list);
  /// `unstated` for all ranks.
  std::uint32_t group_list(const JsonValue& names);
  std::uint32_t group_list(std::vector<GroupId> groups);
  std::uint32_t peer_rule(PeerRule rule);

  [[nodiscard]] const WorkloadSpec& spec() const { return spec_; }
  [[nodiscard]] const Group& group(GroupId id) const { return groups_.groups()[id.index()]; }

  /// One more than the highest rank in the communicators, and in anything else.
  std::uint32_t ranks_in_groups = 0;
  std::uint32_t ranks_named = 0;

 private:
  std::vector<Rank> read_ranks(const JsonValue& value);
  std::uint32_t add_rank_set(const std::vector<Rank>& ranks);
  void spend(std::size_t entries);

  WorkloadSpec& spec_;
  GroupTable& groups_;
  std::map<std::string, std::vector<GroupId>> families_;
  std::unordered_map<std::string, std::uint32_t> rank_sets_;
  std::map<std::uint32_t, std::uint32_t> member_sets_;
  std::unordered_map<std::string, std::uint32_t> group_lists_;
  std::map<PeerRule, std::uint32_t> peer_rules_;
  std::size_t entries_ = 0;
};

}  // namespace rankcast::trace_json
