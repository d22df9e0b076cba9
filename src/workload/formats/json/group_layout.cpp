#include "workload/formats/json/group_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "workload/formats/json/rank_set.h"
#include "workload/group_table.h"

namespace rankcast::trace_json {
namespace {

bool is_shifted_copy(const Group& base, const Group& group) {
  const auto same_place = [&](Rank a, Rank b) {
    return a.index() - base.members[0].index() == b.index() - group.members[0].index();
  };
  return group.members[0] >= base.members[0] &&
         std::ranges::equal(base.members, group.members, same_place);
}

void write_group_name(JsonWriter& json, const std::string& name) {
  const auto number = to_integer(name);
  number&& std::to_string(*number) == name ? json.integer(*number) : json.text(name);
}

}  // namespace

GroupLayout::GroupLayout(const Workload& workload)
    : workload_(workload), names_(workload.groups.size()), family_of_(workload.groups.size()) {
  name_groups();
  find_families();
}

void GroupLayout::name_groups() {
  std::unordered_set<std::string> taken;
  bool has_world = false;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Group& group = workload_.groups[i];
    if (group.members.empty() ||
        (is_unnamed_world(group, workload_.ranks.size()) && !std::exchange(has_world, true))) {
      continue;
    }
    names_[i] = group.name;
    while (names_[i].empty() || !taken.insert(names_[i]).second) {
      names_[i] += fmt::format("#{}", i);
    }
  }
}

void GroupLayout::find_families() {
  const std::unordered_set<std::string_view> taken(names_.begin(), names_.end());
  for (std::size_t first = 0, next = 0; first < names_.size(); first = next) {
    Family family{.groups = {GroupId(first)}};
    const std::string& name = names_[first];
    const std::string stem = name.ends_with(".0") ? name.substr(0, name.size() - 2) : "";
    const bool may_lead = !stem.empty() && !taken.contains(stem);
    for (next = first + 1; may_lead && next < names_.size() &&
                           names_[next] == fmt::format("{}.{}", stem, next - first) &&
                           is_shifted_copy(workload_.groups[first], workload_.groups[next]);
         ++next) {
      family.groups.emplace_back(next);
    }
    family.name = family.groups.size() > 1 ? stem : name;
    family.is_disjoint = !overlap(family.groups);
    std::fill_n(family_of_.begin() + first, next - first, families_.size());
    families_.push_back(std::move(family));
  }
}

bool GroupLayout::overlap(std::span<const GroupId> distinct) const {
  if (distinct.size() < 2) {
    return false;
  }
  std::vector<bool> is_member(workload_.ranks.size());
  for (const GroupId id : distinct) {
    for (const Rank member : workload_.groups[id.index()].members) {
      if (is_member[member.index()]) {
        return true;
      }
      is_member[member.index()] = true;
    }
  }
  return false;
}

std::vector<std::string> GroupLayout::communicators() const {
  std::vector<std::string> objects;
  for (const Family& family : families_) {
    if (family.name.empty()) {
      continue;
    }
    JsonWriter json = JsonWriter::on_one_line(objects.emplace_back());
    write_group_name(json.begin_object().key("group_id"), family.name);
    const std::vector<Rank>& base = workload_.groups[family.groups.front().index()].members;
    write_rank_set(json.key("involvedNPUs"), base);
    if (family.groups.size() > 1) {
      std::vector<Rank> offsets;
      offsets.reserve(family.groups.size());
      for (const GroupId id : family.groups) {
        offsets.emplace_back(workload_.groups[id.index()].members[0].index() - base[0].index());
      }
      write_rank_set(json.key("offsets"), offsets);
    }
    json.end_object();
  }
  return objects;
}

std::string GroupLayout::reference_to(std::span<const GroupId> distinct) const {
  std::string text;
  const std::size_t first = family_of_[distinct.front().index()];
  if (families_[first].name.empty()) {
    return text;
  }
  JsonWriter json = JsonWriter::on_one_line(text);
  json.begin_array();
  if (families_[first].is_disjoint &&
      std::ranges::all_of(distinct, [&](GroupId id) { return family_of_[id.index()] == first; })) {
    write_group_name(json, families_[first].name);
  } else {
    std::ranges::for_each(distinct,
                          [&](GroupId id) { write_group_name(json, names_[id.index()]); });
  }
  json.end_array();
  return text;
}

}  // namespace rankcast::trace_json
