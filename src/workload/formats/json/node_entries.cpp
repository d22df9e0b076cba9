#include "workload/formats/json/node_entries.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "workload/formats/chakra/name_table.h"

namespace rankcast::trace_json {
namespace {

/// By Field.
constexpr std::array<std::string_view, 37> field_names{
    "ID",           "Name",       "NodeType",    "data_deps",   "comm_type",
    "ComputeTime",  "CommGroups", "CommSize",    "CommTime",    "FLOPs",
    "Bytes",        "Device",     "Stream",      "LaunchOrder", "Kernels",
    "Attributes",   "M",          "N",           "K",           "Batch",
    "InputType",    "OutputType", "CommSizeOut", "Ranks",       "Peer",
    "PeerOffset",   "Tag",        "RankTime",    "Root",        "Priority",
    "involved_dim", "PlanFile",   "DataType",    "ReduceOp",    "ctrl_deps",
    "comm_src",     "comm_dst"};

/// Chakra's names for the same things, normalized.
constexpr std::array<std::pair<std::string_view, Field>, 5> chakra_field_names{{
    {"numops", Field::flops},
    {"tensorsize", Field::bytes},
    {"commtag", Field::tag},
    {"commpriority", Field::priority},
    {"customcommplanfile", Field::plan_file},
}};

constexpr chakra::NameTable<Field, field_names.size()> field_table(field_names);

std::optional<Field> field_named(const std::string& normalized) {
  for (const auto& [name, field] : chakra_field_names) {
    if (name == normalized) {
      return field;
    }
  }
  const auto* name = std::ranges::find(field_names, normalized, normalized_name);
  return name != field_names.end() ? field_table.find(*name) : std::nullopt;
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
  const std::string normalized = normalized_name(entry.key());
  const auto is_slip = [&](std::string_view name) {
    return differ_by_a_slip(normalized, normalized_name(name));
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

std::optional<Field> NodeEntries::field_of(std::string_view key) {
  const std::optional<Field> field = field_table.find(key);
  return field ? field : field_spelled(key);
}

std::optional<Field> NodeEntries::field_spelled(std::string_view key) {
  const auto known = spellings_.find(key);
  return known != spellings_.end()
             ? known->second
             : spellings_.emplace(key, field_named(normalized_name(key))).first->second;
}

void NodeEntries::read(const JsonValue& node, const UnknownKeys& unknown_keys) {
  node_ = &node;
  entries_.clear();
  present_ = 0;
  has_unknown_ = false;
  node.for_each_entry([&](const JsonValue& entry) {
    const std::optional<Field> field = field_of(entry.key());
    if (!field) {
      unknown_keys.check(entry, field_names);
      has_unknown_ = true;
    } else if (has(*field)) {
      entry.refuse_repeated_key();
    } else if (entry.is_null()) {
      return;
    } else {
      positions_[static_cast<std::size_t>(*field)] = static_cast<std::uint32_t>(entries_.size());
      present_ |= bit_of(*field);
    }
    entries_.push_back(entry);
  });
  left_ = present_;
}

void NodeEntries::refuse_lack_of(Field field) const {
  refuse(node_->place(),
         fmt::format("this node lacks the key {}",
                     quote(field_names[static_cast<std::size_t>(field)])),
         "add it");
}

}  // namespace rankcast::trace_json
