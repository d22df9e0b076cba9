#include "workload/formats/json/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <limits>

#include "base/io/json_value.h"
#include "workload/formats/chakra/attribute_codec.h"

namespace rankcast::trace_json {
namespace {

bool is_unsigned_type(std::string_view type) { return type == "uint64" || type == "fixed64"; }

/// Empty for a value that protobuf has no scalar type for.
std::string_view scalar_type_of(const JsonValue& value) {
  using Type = simdjson::dom::element_type;
  switch (value.element().type()) {
    case Type::BOOL:
      return "bool";
    case Type::INT64:
      return "int64";
    case Type::UINT64:
      return "uint64";
    case Type::DOUBLE:
      return "double";
    case Type::STRING:
      return "string";
    default:
      return "";
  }
}

std::string_view common_type_of(const JsonValue& value) {
  std::optional<std::string_view> common;
  value.for_one_or_each([&](const JsonValue& item) {
    common =
        common.value_or(scalar_type_of(item)) == scalar_type_of(item) ? scalar_type_of(item) : "";
  });
  return common.value_or("int64");
}

template <typename Item, typename Read>
AttributeValue one_or_list(const JsonValue& value, const Read& read) {
  if (!value.is_list()) {
    return Item(read(value));
  }
  std::vector<Item> items;
  value.for_each_item([&](const JsonValue& item) { items.push_back(Item(read(item))); });
  return items;
}

/// JSON has no number for infinity and NaN, so they are texts.
double read_real(const JsonValue& value) {
  constexpr double largest = std::numeric_limits<double>::max();
  if (double real = 0;
      value.is_text() &&
      std::from_chars(value.text().data(), value.text().data() + value.text().size(), real).ec ==
          std::errc() &&
      !std::isfinite(real)) {
    return real;
  }
  return value.number(-largest, largest);
}

std::string read_hex(const JsonValue& value) {
  const std::string_view hex = value.text();
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    unsigned char byte = 0;
    if (i + 2 > hex.size() || std::from_chars(&hex[i], &hex[i] + 2, byte, 16).ptr != &hex[i] + 2) {
      value.expect("two hexadecimal digits for each byte");
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

struct AttributeWriter {
  JsonWriter& json;
  std::string_view type;

  void operator()(std::monostate /*nothing*/) const { json.null(); }
  void operator()(bool flag) const { json.boolean(flag); }
  void operator()(double real) const {
    std::isfinite(real) ? json.number(real) : json.text(fmt::format("{}", real));
  }
  void operator()(std::int64_t integer) const {
    is_unsigned_type(type) ? json.unsigned_integer(integer) : json.integer(integer);
  }
  void operator()(const std::string& text) const {
    if (type != "bytes") {
      type == "json" ? json.raw(text) : json.text(text);
      return;
    }
    std::string hex;
    for (const unsigned char byte : text) {
      hex += fmt::format("{:02x}", byte);
    }
    json.text(hex);
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) const {
    json.begin_array();
    for (const Item& item : items) {
      (*this)(item);
    }
    json.end_array();
  }
};

/// Empty if the plain value reads back with the right type.
std::string_view type_to_state(const Attribute& attribute) {
  const AttributeValue& value = attribute.value;
  if (!attribute.type.empty()) {
    return attribute.type == "json" ? std::string_view() : attribute.type;
  }
  const auto* real = std::get_if<double>(&value);
  if ((real != nullptr && !(std::trunc(*real) < *real)) ||
      std::holds_alternative<std::vector<double>>(value)) {
    return "double";
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value); texts && texts->empty()) {
    return "string";
  }
  const auto* flags = std::get_if<std::vector<bool>>(&value);
  return flags != nullptr && flags->empty() ? "bool" : "";
}

}  // namespace

Attribute read_typed_attribute(std::string_view name, std::string_view type,
                               const JsonValue& value) {
  Attribute attribute{std::string(name), {}, std::string(chakra::stored_type(type))};
  if (type == "bool") {
    attribute.value = one_or_list<bool>(value, std::mem_fn(&JsonValue::boolean));
  } else if (type == "double" || type == "float") {
    attribute.value = one_or_list<double>(value, read_real);
  } else if (type == "string") {
    attribute.value = one_or_list<std::string>(value, std::mem_fn(&JsonValue::text));
  } else if (type == "bytes") {
    attribute.value = one_or_list<std::string>(value, read_hex);
  } else {
    attribute.value = one_or_list<std::int64_t>(value, [&](const JsonValue& item) {
      return is_unsigned_type(type) ? static_cast<std::int64_t>(item.unsigned_integer())
                                    : item.integer();
    });
  }
  return attribute;
}

Attribute read_attribute(const JsonValue& entry) {
  if (entry.is_null()) {
    return {std::string(entry.key())};
  }
  if (const std::string_view type = common_type_of(entry); !type.empty()) {
    return read_typed_attribute(entry.key(), type, entry);
  }
  Attribute attribute{std::string(entry.key()), entry.printed(), "json"};
  if (entry.is_object() && simdjson::dom::object(entry.element()).size() == 1) {
    entry.for_each_entry([&](const JsonValue& typed) {
      if (std::ranges::count(chakra::attribute_types, typed.key()) > 0) {
        attribute = read_typed_attribute(entry.key(), typed.key(), typed);
      }
    });
  }
  return attribute;
}

void read_attributes(const JsonValue& object, Attributes& attributes) {
  object.for_each_entry(
      [&](const JsonValue& entry) { attributes.push_back(read_attribute(entry)); });
}

void write_attributes(JsonWriter& json, const Attributes& attributes) {
  json.begin_object();
  for (const Attribute& attribute : attributes) {
    const std::string_view type = type_to_state(attribute);
    json.key(attribute.name);
    if (!type.empty()) {
      json.begin_object().key(type);
    }
    std::visit(AttributeWriter{json, attribute.type}, attribute.value);
    if (!type.empty()) {
      json.end_object();
    }
  }
  json.end_object();
}

}  // namespace rankcast::trace_json
