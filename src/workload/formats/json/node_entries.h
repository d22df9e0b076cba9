#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/json_value.h"

namespace rankcast::trace_json {

enum class Field : std::uint8_t {
  id,
  name,
  node_type,
  data_deps,
  comm_type,
  compute_time,
  comm_groups,
  comm_size,
  comm_time,
  flops,
  bytes,
  device,
  stream,
  launch_order,
  kernels,
  attributes,
  m,
  n,
  k,
  batch,
  input_type,
  output_type,
  comm_size_out,
  ranks,
  peer,
  peer_offset,
  tag,
  rank_time,
  root,
  priority,
  involved_dim,
  plan_file,
  data_type,
  reduce_op,
  ctrl_deps,
  comm_src,
  comm_dst,
};

/// Decides on keys that the format does not have. A file that states its format may have none.
/// Others may carry their writer's own, so only what looks like a slip of the pen is refused.
class UnknownKeys {
 public:
  UnknownKeys(bool is_strict, Warnings& warnings) : is_strict_(is_strict), warnings_(warnings) {}

  void check(const JsonValue& entry, std::span<const std::string_view> known) const;
  /// Warns, once for each key.
  void note_unused(const JsonValue& entry);

 private:
  bool is_strict_;
  Warnings& warnings_;
  std::set<std::string, std::less<>> noted_;
};

/// The entries of one node, sorted by field in a single pass.
class NodeEntries {
 public:
  /// Replaces the previous node's. An entry that is null counts as absent.
  void read(const JsonValue& node, const UnknownKeys& unknown_keys);

  /// Null if the node lacks it.
  const JsonValue* take(Field field) {
    if (!has(field)) {
      return nullptr;
    }
    left_ &= ~bit_of(field);
    return &entries_[positions_[static_cast<std::size_t>(field)]];
  }
  const JsonValue& require(Field field) {
    if (!has(field)) {
      refuse_lack_of(field);
    }
    return *take(field);
  }
  [[nodiscard]] bool has(Field field) const { return (present_ & bit_of(field)) != 0; }

  /// Those that nothing took.
  template <typename Visit>
  void for_each_left(const Visit& visit) {
    if (left_ == 0 && !has_unknown_) {
      return;
    }
    for (const JsonValue& entry : entries_) {
      if (const auto field = field_of(entry.key()); !field || (left_ & bit_of(*field)) != 0) {
        visit(entry);
      }
    }
  }

 private:
  static constexpr std::uint64_t bit_of(Field field) {
    return std::uint64_t{1} << static_cast<unsigned>(field);
  }
  std::optional<Field> field_of(std::string_view key);
  std::optional<Field> field_spelled(std::string_view key);
  [[noreturn]] void refuse_lack_of(Field field) const;

  const JsonValue* node_ = nullptr;
  std::vector<JsonValue> entries_;
  std::uint64_t present_ = 0;
  std::uint64_t left_ = 0;
  bool has_unknown_ = false;
  /// In entries_, of each field that is present.
  std::array<std::uint32_t, static_cast<std::size_t>(Field::comm_dst) + 1> positions_{};
  /// The keys seen so far that are not written as the manual writes them.
  std::map<std::string, std::optional<Field>, std::less<>> spellings_;
};

}  // namespace rankcast::trace_json
