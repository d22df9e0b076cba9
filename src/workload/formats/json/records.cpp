#include "workload/formats/json/records.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/io/json_value.h"
#include "base/text.h"
#include "workload/formats/chakra/attribute_codec.h"
#include "workload/formats/chakra/keys.h"
#include "workload/formats/chakra/pytorch.h"
#include "workload/formats/json/attributes.h"

namespace rankcast::trace_json {
namespace {

bool normalizes_to(std::string_view key, std::string_view normalized) {
  std::size_t matched = 0;
  for (const char c : key) {
    const char lower = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    if (c != '_' && (matched == normalized.size() || normalized[matched] != lower)) {
      return false;
    }
    matched += c != '_' ? 1 : 0;
  }
  return matched == normalized.size();
}

/// Whether `key` normalizes to `normalized`, without making a string. The first letter rules out
/// most.
[[gnu::always_inline]] inline bool is_key(std::string_view key, std::string_view normalized) {
  constexpr char lower_case_bit = 0x20;
  return key.size() >= normalized.size() &&
         (key[0] == '_' || (key[0] | lower_case_bit) == normalized[0]) &&
         normalizes_to(key, normalized);
}

EtNodeType read_record_type(const JsonValue& value) {
  // Chakra's names by number, then those that symbolic_tensor_graph spells differently.
  static constexpr std::array<std::string_view, 9> names{
      "invalidnode",  "metadatanode", "memloadnode",  "memstorenode", "compnode",
      "commsendnode", "commrecvnode", "commcollnode", "collcommnode"};
  if (!value.is_text() || to_integer(value.text())) {
    return static_cast<EtNodeType>(value.integer(0, INT32_MAX));
  }
  const auto* name =
      std::ranges::find_if(names, [&](auto known) { return is_key(value.text(), known); });
  if (name == names.end()) {
    value.expect("a Chakra node type, such as COMP_NODE or COMM_COLL_NODE");
  }
  return std::min(static_cast<EtNodeType>(name - names.begin()), EtNodeType::collective);
}

void append_ids(const JsonValue& list, std::vector<std::uint64_t>& ids) {
  if (!list.is_null()) {
    list.for_each_item([&](const JsonValue& id) { ids.push_back(id.unsigned_integer()); });
  }
}

/// Reads the keys that all forms share. Returns false for any other.
bool read_record_entry(const JsonValue& entry, EtNode& record) {
  const std::string_view key = entry.key();
  if (is_key(key, "id")) {
    record.id = entry.unsigned_integer();
  } else if (is_key(key, "name")) {
    record.name = entry.text();
  } else if (is_key(key, "type") || is_key(key, "nodetype")) {
    record.type = read_record_type(entry);
  } else if (is_key(key, "datadeps")) {
    append_ids(entry, record.data_deps);
  } else if (is_key(key, "ctrldeps")) {
    append_ids(entry, record.ctrl_deps);
  } else if (is_key(key, "durationmicros")) {
    record.duration_micros = entry.unsigned_integer();
  } else if (is_key(key, "starttimemicros")) {
    record.start_time_micros = entry.unsigned_integer();
  } else {
    return false;
  }
  return true;
}

/// {"name": "comm_size", "int64Val": "8"} or {"name": "involved_dim", "boolList": {"values":
/// [true]}}.
Attribute read_proto_attribute(const JsonValue& object, std::string_view name) {
  Attribute attribute{std::string(name)};
  object.for_each_entry([&](const JsonValue& entry) {
    if (entry.key() == "name" || is_key(entry.key(), "docstring")) {
      return;
    }
    const auto* type = std::ranges::find_if(
        chakra::attribute_types, [&](auto known) { return entry.key().starts_with(known); });
    if (type == chakra::attribute_types.end()) {
      refuse(entry.place(), "unknown key " + quote(entry.key()),
             "use one such as int64Val or boolList");
    }
    // Bytes stay in the base64 that protobuf prints.
    const std::string_view read_as = *type == "bytes" ? "string" : *type;
    if (!entry.is_object()) {
      attribute = read_typed_attribute(name, read_as, entry);
    } else if (const auto values = entry.find("values")) {
      attribute = read_typed_attribute(name, read_as, *values);
    }
  });
  return attribute;
}

}  // namespace

bool read_jsonizer_record(const JsonValue& object, bool keep_attributes, EtNode& record) {
  static constexpr std::array<std::string_view, 11> keys{
      "id",     "name",    "type", "ctrlDeps", "dataDeps", "startTimeMicros", "durationMicros",
      "inputs", "outputs", "attr", "version"};
  record.clear();
  bool is_node = false;
  object.for_each_entry([&](const JsonValue& entry) {
    if (read_record_entry(entry, record)) {
      is_node = true;
    } else if (entry.key() == "attr") {
      entry.for_each_item([&](const JsonValue& item) {
        if (const std::string_view name = item.at("name").text();
            keep_attributes || !is_node || chakra::find_key(name)) {
          record.attributes.push_back(read_proto_attribute(item, name));
        }
      });
    } else if (entry.key() == "inputs" || entry.key() == "outputs") {
      if (keep_attributes || chakra::defines_process_groups(record) ||
          chakra::launches_alltoall(record)) {
        entry.for_each_entry([&](const JsonValue& part) {
          record.attributes.push_back(
              {std::string(entry.key()) + '.' + std::string(part.key()), std::string(part.text())});
        });
      }
    } else if (entry.key() != "version") {
      refuse(entry.place(), "unknown key " + quote(entry.key()), suggest_name(entry.key(), keys));
    }
  });
  return is_node;
}

void read_flat_record(const JsonValue& object, Time runtime_unit, bool keep_attributes,
                      EtNode& record) {
  record.clear();
  record.type = static_cast<EtNodeType>(-1);
  bool has_time = false;
  object.for_each_entry([&](const JsonValue& entry) {
    const std::string_view key = entry.key();
    if (entry.is_null()) {
      return;
    }
    if (key == "ctrlDeps") {  // AMD's samples keep PyTorch's calling operator here.
      if (keep_attributes) {
        record.attributes.push_back({"original_ctrl_deps", read_attribute(entry).value});
      }
    } else if (is_key(key, "runtime") || is_key(key, "runtime(ps)")) {
      if (std::exchange(has_time, true)) {
        refuse(entry.place(), "this node has both runtime and runtime(ps)", "remove one of them");
      }
      const Time time = entry.time(key.ends_with(')') ? picoseconds(1) : runtime_unit);
      if (time != Time()) {  // As in a .et file, zero stands for none.
        record.attributes.push_back(
            {std::string(chakra::key_name(chakra::Key::exact_time)), time.count()});
      }
    } else if (!read_record_entry(entry, record) && (keep_attributes || chakra::find_key(key))) {
      record.attributes.push_back(read_attribute(entry));
    }
  });
  if (record.type < EtNodeType::invalid) {
    refuse(object.place(), "this node has no type", "add NodeType, or node_type");
  }
}

}  // namespace rankcast::trace_json
