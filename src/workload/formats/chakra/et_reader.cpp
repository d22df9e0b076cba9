#include "workload/formats/chakra/et_reader.h"

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "base/huge_pages.h"
#include "workload/formats/chakra/attribute_codec.h"
#include "workload/formats/chakra/keys.h"
#include "workload/formats/chakra/pytorch.h"

namespace rankcast::chakra {
namespace {

using protozero::pbf_reader;

constexpr std::uint32_t varint_field(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t delimited_field(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

pbf_reader reader_of(std::string_view message) { return {message.data(), message.size()}; }

std::string_view next_view(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

template <typename Item>
void append_varints(pbf_reader& reader, std::vector<Item>& items) {
  if (reader.wire_type() == protozero::pbf_wire_type::varint) {
    items.push_back(reader.get_uint64());
    return;
  }
  for (const std::uint64_t value : reader.get_packed_uint64()) {
    items.push_back(value);
  }
}

/// The field numbers below 32 that occur, by wire type.
struct FieldCensus {
  std::uint32_t varints = 0;
  std::uint32_t delimited = 0;
  bool has_type_4 = false;

  void count(std::string_view record) {
    for (pbf_reader reader = reader_of(record); reader.next();) {
      const std::uint32_t bit = reader.tag() < 32 ? 1U << reader.tag() : 0;
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        varints |= bit;
        const std::uint32_t field = reader.tag();
        has_type_4 = (reader.get_uint64() == 4 && field == 3) || has_type_4;
      } else {
        delimited |= bit;
        reader.skip();
      }
    }
  }
};

[[gnu::noinline]] void append_io_texts(std::string_view message, std::size_t first_name,
                                       Attributes& attributes) {
  constexpr std::uint32_t texts = io_attribute_names.size() / 2;
  for (pbf_reader reader = reader_of(message); reader.next();) {
    if (const std::uint32_t field = reader.tag();
        field <= texts && reader.tag_and_type() == delimited_field(field)) {
      attributes.push_back(
          {std::string(io_attribute_names[first_name + field - 1]), reader.get_string()});
    } else {
      reader.skip();
    }
  }
}

/// Reads the fields that all schemas share. Returns false for any other.
bool read_common_field(pbf_reader& reader, EtNode& node) {
  switch (reader.tag_and_type()) {
    case varint_field(1):
      node.id = reader.get_uint64();
      return true;
    case delimited_field(2):
      node.name = next_view(reader);
      return true;
    case varint_field(3):
      node.type = static_cast<EtNodeType>(reader.get_enum());
      return true;
    case varint_field(4):
    case delimited_field(4):
      append_varints(reader, node.ctrl_deps);
      return true;
    default:
      return false;
  }
}

/// With `keyed`, the attributes that have a Key go there, and most others are skipped.
/// Flattened, since calls into protozero would cost more than the decoding.
[[gnu::flatten]] void decode_current(std::string_view record, EtNode& node, KeyedValues* keyed) {
  const bool everything = keyed == nullptr;
  std::string_view inputs;
  std::string_view outputs;
  for (pbf_reader reader = reader_of(record); reader.next();) {
    switch (reader.tag_and_type()) {
      case varint_field(5):
      case delimited_field(5):
        append_varints(reader, node.data_deps);
        break;
      case varint_field(6):
        node.start_time_micros = reader.get_uint64();
        break;
      case varint_field(7):
        node.duration_micros = reader.get_uint64();
        break;
      case delimited_field(8):
        inputs = next_view(reader);
        break;
      case delimited_field(9):
        outputs = next_view(reader);
        break;
      case delimited_field(10):
        if (everything) {
          node.attributes.push_back(decode_attribute(next_view(reader)));
        } else {
          decode_keyed_value(next_view(reader), *keyed);
        }
        break;
      default:
        if (!read_common_field(reader, node)) {
          reader.skip();
        }
    }
  }
  if (!inputs.empty() && (everything || defines_process_groups(node) || launches_alltoall(node))) {
    append_io_texts(inputs, 0, node.attributes);
  }
  if (everything) {
    append_io_texts(outputs, io_attribute_names.size() / 2, node.attributes);
  }
}

/// Schema 0.0.1 has fields where later ones have attributes, and numbers its enums differently.
void decode_first_schema(std::string_view record, EtNode& node) {
  constexpr std::uint32_t first_named = 5;
  constexpr std::uint32_t comm_type = 13;
  constexpr std::uint32_t involved_dim = 14;
  static constexpr std::array<std::string_view, 16> names{
      "tensor_loc",        "tensor_size",       "simulated_run_time", "input_tensor_loc",
      "input_tensor_size", "output_tensor_loc", "output_tensor_size", "num_ops",
      "comm_type",         "involved_dim",      "comm_group",         "comm_src",
      "comm_dst",          "comm_size",         "comm_tag",           "comm_priority"};
  static constexpr std::array<std::int64_t, 4> current_comm_types{0, 6, 2, 7};
  std::vector<bool> dimensions;
  for (pbf_reader reader = reader_of(record); reader.next();) {
    const std::uint32_t field = reader.tag();
    const bool is_varint = reader.tag_and_type() == varint_field(field);
    if (field == involved_dim && (is_varint || reader.tag_and_type() == delimited_field(field))) {
      append_varints(reader, dimensions);
    } else if (field == comm_type && is_varint) {
      if (const std::uint64_t type = reader.get_uint64() - 1; type < current_comm_types.size()) {
        node.attributes.push_back({"comm_type", current_comm_types[type]});
      }
    } else if (field - first_named < names.size() && is_varint) {
      node.attributes.push_back({std::string(names[field - first_named]), reader.get_int64()});
    } else if (!read_common_field(reader, node)) {
      reader.skip();
    }
  }
  if (!dimensions.empty()) {
    node.attributes.push_back({"involved_dim", std::move(dimensions)});
  }
  std::swap(node.data_deps, node.ctrl_deps);
  if (node.type != EtNodeType::invalid) {
    node.type = static_cast<EtNodeType>(static_cast<std::uint32_t>(node.type) + 1);
  }
}

}  // namespace

EtReader::EtReader(std::string_view content, std::string path)
    : content_(content), path_(std::move(path)) {
  if (content_.empty()) {
    refuse(path_, "the file is empty",
           "write it again; even a rank with no nodes needs the header record");
  }
  split();
  read_header();
}

void EtReader::split() {
  constexpr std::size_t short_record = 32;
  reserve_large(records_, content_.size() / short_record);
  const char* const end = content_.data() + content_.size();
  for (const char* at = content_.data(); at != end;) {
    const auto offset = at - content_.data();
    std::uint64_t size = ~std::uint64_t{0};
    try {
      size = protozero::decode_varint(&at, end);
    } catch (const protozero::exception&) {
      at = end;
    }
    if (size > static_cast<std::uint64_t>(end - at)) {
      refuse(path_,
             fmt::format("the file ends inside a record (number {}, at byte {} of {})",
                         records_.size() + 1, offset, content_.size()),
             "it was cut short or is not a Chakra trace; copy or write it again");
    }
    if (size == 0 && !records_.empty() && records_.back().empty()) {
      refuse(path_, fmt::format("the file holds only zeros from byte {}", offset - 1),
             "it is damaged or is not a Chakra trace; copy or write it again");
    }
    records_.emplace_back(at, size);
    at += size;
  }
}

void EtReader::read_header() {
  const std::string_view first = records_.front();
  bool has_header = false;
  try {
    FieldCensus census;
    census.count(first);
    has_header = census.varints == 0;  // A node has at least an id or a type.
    for (pbf_reader reader = reader_of(first); has_header && reader.next();) {
      if (reader.tag_and_type() == delimited_field(1)) {
        version_ = reader.get_string();
      } else if (reader.tag_and_type() == delimited_field(2)) {
        header_.push_back(decode_attribute(next_view(reader)));
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    refuse_record(first);
  }
  if (has_header) {
    records_.erase(records_.begin());
  }
  detect_schema(has_header);
}

void EtReader::detect_schema(bool has_header) {
  constexpr std::uint32_t texts_of_middle_schemas = 1U << 6 | 1U << 7;
  constexpr std::uint32_t varints_of_first_schema = 0x1f'ff00;  // Fields 8 to 20.
  constexpr std::uint32_t lists_of_current_schema = 1U << 4 | 1U << 5 | 7U << 8;
  FieldCensus census;
  for (std::size_t i = 0; i < std::min<std::size_t>(records_.size(), has_header ? 4 : 256); ++i) {
    try {
      census.count(records_[i]);
    } catch (const protozero::exception&) {
      refuse_record(records_[i]);
    }
  }
  const bool has_old_attributes = (census.delimited & 3U << 10) == 1U << 11;
  if ((census.delimited & texts_of_middle_schemas) != 0 || has_old_attributes) {
    refuse(path_, "the file uses Chakra's schema 0.0.2 or 0.0.3, which is not supported",
           "write it again with a current version of Chakra");
  }
  // Type 4 is compute today. In 0.0.1 it is a send, which would have a size.
  has_first_schema_ =
      !has_header && ((census.varints & varints_of_first_schema) != 0 ||
                      ((census.delimited & lists_of_current_schema) == 0 && !census.has_type_4));
}

void EtReader::refuse_record(std::string_view record) const {
  refuse(path_, fmt::format("the record at byte {} is malformed", record.data() - content_.data()),
         "the file is damaged or is not a Chakra trace; copy or write it again");
}

void EtReader::decode(std::size_t record, EtNode& node) const {
  node.clear();
  try {
    if (has_first_schema_) {
      decode_first_schema(records_[record], node);
    } else {
      decode_current(records_[record], node, nullptr);
    }
  } catch (const protozero::exception&) {
    refuse_record(records_[record]);
  }
}

void EtReader::decode_for_simulation(std::size_t record, EtNode& node, KeyedValues& values) const {
  if (has_first_schema_) {
    decode(record, node);
    values.assign(node.attributes);
    return;
  }
  node.clear();
  values.clear();
  try {
    decode_current(records_[record], node, &values);
  } catch (const protozero::exception&) {
    refuse_record(records_[record]);
  }
}

}  // namespace rankcast::chakra
