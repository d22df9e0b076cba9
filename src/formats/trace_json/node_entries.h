#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "formats/trace_json/json_value.h"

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
  const JsonValue* take(Field field);
  const JsonValue& require(Field field);
  [[nodiscard]] bool has(Field field) const {
    return positions_[static_cast<std::size_t>(field)] != 0;
  }

  /// Those that nothing took.
  template <typename Visit>
  void for_each_left(const Visit& visit) const {
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (is_taken_[i] == 0) {
        visit(entries_[i]);
      }
    }
  }

 private:
  const JsonValue* node_ = nullptr;
  std::vector<JsonValue> entries_;
  std::vector<std::uint8_t> is_taken_;
  /// One more than each field's position in entries_, or zero.
  std::array<std::uint32_t, static_cast<std::size_t>(Field::comm_dst) + 1> positions_{};
};

}  // namespace rankcast::trace_json
