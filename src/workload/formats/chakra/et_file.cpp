#include "workload/formats/chakra/et_file.h"

#include <algorithm>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_writer.hpp>

#include "workload/formats/chakra/attribute_codec.h"
#include "workload/formats/chakra/et_reader.h"
#include "workload/formats/chakra/keys.h"

namespace rankcast {
namespace {

void append_record(std::string& out, const std::string& message) {
  protozero::add_varint_to_buffer(&out, message.size());
  out += message;
}

}  // namespace

void EtNode::clear() {
  id = 0;
  name.clear();
  type = EtNodeType::invalid;
  ctrl_deps.clear();
  data_deps.clear();
  start_time_micros = 0;
  duration_micros = 0;
  attributes.clear();
}

EtFile parse_et(std::string_view content, const std::string& path) {
  const chakra::EtReader reader(content, path);
  EtFile file{reader.version(), reader.header(), {}};
  for (std::size_t i = 0; i < reader.records().size(); ++i) {
    reader.decode(i, file.nodes.emplace_back());
  }
  return file;
}

void append_et_header(std::string& out, std::string_view version, const Attributes& attributes) {
  std::string message;
  std::string encoded;
  protozero::pbf_writer writer(message);
  writer.add_string(1, version.data(), version.size());
  for (const Attribute& attribute : attributes) {
    chakra::encode_attribute(attribute, encoded);
    writer.add_message(2, encoded);
  }
  append_record(out, message);
}

void append_et_node(std::string& out, const EtNode& node) {
  std::string message;
  protozero::pbf_writer writer(message);
  const auto add_unless_zero = [&](std::uint32_t field, std::uint64_t value) {
    if (value != 0) {
      writer.add_uint64(field, value);
    }
  };
  add_unless_zero(1, node.id);
  writer.add_string(2, node.name);
  add_unless_zero(3, static_cast<std::uint64_t>(node.type));
  writer.add_packed_uint64(4, node.ctrl_deps.begin(), node.ctrl_deps.end());
  writer.add_packed_uint64(5, node.data_deps.begin(), node.data_deps.end());
  add_unless_zero(6, node.start_time_micros);
  add_unless_zero(7, node.duration_micros);

  const auto& io_names = chakra::io_attribute_names;
  constexpr std::uint32_t texts = io_names.size() / 2;
  std::array<std::string, 2> io;
  std::string encoded;
  for (const Attribute& attribute : node.attributes) {
    const auto* text = std::get_if<std::string>(&attribute.value);
    const std::uint32_t index = std::ranges::find(io_names, attribute.name) - io_names.begin();
    if (text != nullptr && index < io_names.size()) {
      protozero::pbf_writer(io[index / texts]).add_string(index % texts + 1, *text);
    } else {
      chakra::encode_attribute(attribute, encoded);
      writer.add_message(10, encoded);
    }
  }
  for (std::uint32_t side = 0; side < io.size(); ++side) {
    if (!io[side].empty()) {
      writer.add_message(8 + side, io[side]);
    }
  }
  append_record(out, message);
}

}  // namespace rankcast
