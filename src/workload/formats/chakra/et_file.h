#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workload/attribute.h"

namespace rankcast {

enum class EtNodeType : std::int32_t {
  invalid,
  metadata,
  memory_load,
  memory_store,
  compute,
  send,
  receive,
  collective,
};

/// A record of a Chakra file, as written. The texts of its two IOInfo fields are attributes named
/// "inputs.values", "outputs.shapes" and so on.
struct EtNode {
  std::uint64_t id = 0;
  std::string name;
  EtNodeType type = EtNodeType::invalid;
  std::vector<std::uint64_t> ctrl_deps;
  std::vector<std::uint64_t> data_deps;
  std::uint64_t start_time_micros = 0;
  std::uint64_t duration_micros = 0;
  Attributes attributes;

  /// Keeps the memory.
  void clear();

  friend bool operator==(const EtNode&, const EtNode&) = default;
};

struct EtFile {
  std::string version;
  Attributes attributes;
  std::vector<EtNode> nodes;

  friend bool operator==(const EtFile&, const EtFile&) = default;
};

/// Decodes a whole file. Older schemas are translated to the current one. `path` is for messages.
EtFile parse_et(std::string_view content, const std::string& path);

/// A file is its header, then its nodes.
void append_et_header(std::string& out, std::string_view version, const Attributes& attributes);
void append_et_node(std::string& out, const EtNode& node);

}  // namespace rankcast
