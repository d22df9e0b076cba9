#include "workload/group_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "workload/describe.h"

namespace rankcast {

GroupId GroupTable::id_of(std::string_view name) {
  const auto [entry, is_new] = ids_.try_emplace(std::string(name), groups_.size());
  if (is_new) {
    groups_.push_back({std::string(name), {}});
    places_.emplace_back();
  }
  return entry->second;
}

bool GroupTable::is_defined(std::string_view name) const {
  const auto entry = ids_.find(std::string(name));
  return entry != ids_.end() && !places_[entry->second.index()].empty();
}

GroupId GroupTable::define(std::string_view name, std::vector<Rank> members,
                           const std::string& place) {
  const GroupId id = id_of(name);
  Group& group = groups_[id.index()];
  std::string& first_place = places_[id.index()];
  if (!first_place.empty()) {
    if (group.members != members) {
      report_wrong(
          place,
          first_place == place
              ? describe_group(group) + " is defined twice, with different members"
              : fmt::format("{} has other members in {}", describe_group(group), first_place),
          "give different groups different names");
    }
    return id;
  }
  if (std::ranges::adjacent_find(members, std::greater_equal()) != members.end()) {
    std::vector<Rank> sorted = members;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      refuse(place, fmt::format("{} lists rank {} twice", describe_group(group), twice->index()),
             "list each member once");
    }
  }
  group.members = std::move(members);
  first_place = place;
  return id;
}

void GroupTable::refuse_use(GroupId id, const RankTrace& user, std::size_t ranks) const {
  const Group& group = groups_[id.index()];
  if (!group.members.empty()) {
    refuse(places_[id.index()],
           fmt::format("{} includes rank {}, but the workload ends at rank {}",
                       describe_group(group), std::ranges::max(group.members).index(), ranks - 1),
           ranks == 1 ? "supply the other ranks' files, or let this rank stand for all with --ranks"
                      : "supply the missing ranks' files, or correct the group");
  }
  const auto node = std::ranges::find_if(user.program->nodes, [&](const Node& candidate) {
    return candidate.kind == NodeKind::collective && user.groups[candidate.slot] == id;
  });
  refuse(user.source,
         fmt::format("{} uses {}, which is not defined",
                     node != user.program->nodes.end() ? describe_node(*node) : "the rank",
                     describe_group(group)),
         fmt::format("list its ranks in a file such as {{\"{}\": [0, 1]}}, and pass that with "
                     "--groups or save it as comm_group.json beside the trace",
                     group.name));
}

void GroupTable::move_into(Workload& workload) {
  const std::size_t ranks = workload.ranks.size();
  std::vector<const RankTrace*> first_user(groups_.size());
  for (auto trace = workload.ranks.rbegin(); trace != workload.ranks.rend(); ++trace) {
    for (const GroupId id : trace->groups) {
      first_user[id.index()] = &*trace;
    }
  }
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Group& group = groups_[i];
    const bool is_known = !places_[i].empty() || group.name.empty() || group.name == "0";
    if (!is_known ||
        std::ranges::any_of(group.members, [&](Rank r) { return r.index() >= ranks; })) {
      if (first_user[i] != nullptr) {
        refuse_use(GroupId(i), *first_user[i], ranks);
      }
      group.members.clear();
    } else if (group.members.empty() && first_user[i] != nullptr) {
      for (std::size_t rank = 0; rank < ranks; ++rank) {
        group.members.emplace_back(rank);
      }
    }
  }
  workload.groups = std::move(groups_);
  *this = GroupTable();
}

bool is_unnamed_world(const Group& group, std::size_t ranks) {
  return group.name.empty() && group.members.size() == ranks &&
         std::ranges::is_sorted(group.members);
}

}  // namespace rankcast
