#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workload/workload.h"

namespace rankcast {

/// Numbers the communicators that a trace names, before or after their members are known.
class GroupTable {
 public:
  /// The empty name stands for all ranks, and so does "0" unless it is defined.
  GroupId id_of(std::string_view name);
  [[nodiscard]] bool is_defined(std::string_view name) const;
  /// No members means all ranks. Refuses a repeated member, or a second definition that differs.
  GroupId define(std::string_view name, std::vector<Rank> members, const std::string& place);

  /// Sets workload.groups, once workload.ranks is complete. Refuses a group that is used and is
  /// undefined or names an absent rank. One that is not used is left empty in those cases.
  void move_into(Workload& workload);

  /// Unchecked. A group that is undefined, or is all ranks, has no members.
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

 private:
  [[noreturn]] void refuse_use(GroupId id, const RankTrace& user, std::size_t ranks) const;

  std::unordered_map<std::string, GroupId> ids_;
  std::vector<Group> groups_;
  std::vector<std::string> places_;  ///< Of each definition; empty until there is one.
};

/// Whether this is the group that a collective uses when it names none.
bool is_unnamed_world(const Group& group, std::size_t ranks);

}  // namespace rankcast
