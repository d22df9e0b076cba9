#include "formats/trace_json/node_entries.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rankcast::trace_json {
namespace {

/// By Field.
constexpr std::array<std::string_view, 35> field_names{
    "ID",           "Name",       "NodeType",    "data_deps",   "comm_type",
    "ComputeTime",  "CommGroups", "CommSize",    "CommTime",    "FLOPs",
    "Bytes",        "Device",     "Stream",      "LaunchOrder", "Kernels",
    "Attributes",   "M",          "N",           "K",           "Batch",
    "InputType",    "OutputType", "CommSizeOut", "Ranks",       "Peer",
    "PeerOffset",   "Tag",        "RankTime",    "Root",        "Priority",
    "involved_dim", "PlanFile",   "ctrl_deps",   "comm_src",    "comm_dst"};

/// Chakra's names for the same things, folded.
constexpr std::array<std::pair<std::string_view, Field>, 5> chakra_field_names{{
    {"numops", Field::flops},
    {"tensorsize", Field::bytes},
    {"commtag", Field::tag},
    {"commpriority", Field::priority},
    {"customcommplanfile", Field::plan_file},
}};

std::optional<Field> find_field(std::string_view key) {
  for (std::size_t i = 0; i < field_names.size(); ++i) {
    if (field_names[i].size() == key.size() && field_names[i][0] == key[0] &&
        field_names[i] == key) {
      return static_cast<Field>(i);
    }
  }
  static const std::vector<std::pair<std::string, Field>> folded_names = [] {
    std::vector<std::pair<std::string, Field>> names(chakra_field_names.begin(),
                                                     chakra_field_names.end());
    for (std::size_t i = 0; i < field_names.size(); ++i) {
      names.emplace_back(fold_name(field_names[i]), static_cast<Field>(i));
    }
    return names;
  }();
  const auto found =
      std::ranges::find(folded_names, fold_name(key), &std::pair<std::string, Field>::first);
  return found != folded_names.end() ? std::optional(found->second) : std::nullopt;
}

/// One letter added, lost or changed, or two swapped.
bool differ_by_a_slip(std::string_view a, std::string_view b) {
  if (std::min(a.size(), b.size()) < 4) {
    return false;
  }
  while (!a.empty() && !b.empty() && a.front() == b.front()) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  return std::max(a.size(), b.size()) <= 1 ||
         (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

}  // namespace

void UnknownKeys::check(const JsonValue& entry, std::span<const std::string_view> known) const {
  if (noted_.contains(entry.key())) {
    return;
  }
  const std::string folded = fold_name(entry.key());
  const auto is_slip = [&](std::string_view name) {
    return differ_by_a_slip(folded, fold_name(name));
  };
  if (is_strict_ || std::ranges::any_of(known, is_slip)) {
    refuse(entry.place(), "unknown key " + quote(entry.key()), suggest_name(entry.key(), known));
  }
}

void UnknownKeys::note_unused(const JsonValue& entry) {
  constexpr std::size_t most_warnings = 8;
  if (!noted_.contains(entry.key()) && noted_.emplace(entry.key()).second &&
      noted_.size() <= most_warnings) {
    warnings_.add(
        fmt::format("{}: the key {} has no effect here", entry.place(), quote(entry.key())));
  }
}

void NodeEntries::read(const JsonValue& node, const UnknownKeys& unknown_keys) {
  node_ = &node;
  entries_.clear();
  positions_.fill(0);
  node.for_each_entry([&](const JsonValue& entry) {
    const std::optional<Field> field = find_field(entry.key());
    if (!field) {
      unknown_keys.check(entry, field_names);
    } else if (has(*field)) {
      refuse(entry.place(), "the key " + quote(entry.key()) + " occurs twice",
             "remove one of them");
    } else if (entry.is_null()) {
      return;
    } else {
      positions_[static_cast<std::size_t>(*field)] =
          static_cast<std::uint32_t>(entries_.size() + 1);
    }
    entries_.push_back(entry);
  });
  is_taken_.assign(entries_.size(), 0);
}

const JsonValue* NodeEntries::take(Field field) {
  const std::uint32_t position = positions_[static_cast<std::size_t>(field)];
  if (position == 0) {
    return nullptr;
  }
  is_taken_[position - 1] = 1;
  return &entries_[position - 1];
}

const JsonValue& NodeEntries::require(Field field) {
  if (!has(field)) {
    refuse(node_->place(),
           fmt::format("this node lacks the key {}",
                       quote(field_names[static_cast<std::size_t>(field)])),
           "add it");
  }
  return *take(field);
}

}  // namespace rankcast::trace_json
