#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <ranges>
#include <string_view>
#include <type_traits>

#include "base/io/config.h"
#include "base/io/json_writer.h"

/// Declares the members of `Type` that JSON holds, under their own names. Put it in the namespace
/// of the type. It serves both writing and reading.
#define RANKCAST_JSON_KEYS(Type, ...)                        \
  template <typename Record, typename Visit>                 \
    requires std::same_as<std::remove_const_t<Record>, Type> \
  void visit_keys(Record& record, const Visit& visit) {      \
    RANKCAST_RESCAN(RANKCAST_VISIT_KEYS(__VA_ARGS__))        \
  }

// The preprocessor has no loop: each of the 64 rescans takes one more member.
#define RANKCAST_VISIT_KEYS(member, ...) \
  visit(#member, record.member);         \
  __VA_OPT__(RANKCAST_VISIT_MORE RANKCAST_CALL(__VA_ARGS__))
#define RANKCAST_VISIT_MORE() RANKCAST_VISIT_KEYS
#define RANKCAST_CALL ()
#define RANKCAST_RESCAN(...) \
  RANKCAST_RESCAN_16(RANKCAST_RESCAN_16(RANKCAST_RESCAN_16(RANKCAST_RESCAN_16(__VA_ARGS__))))
#define RANKCAST_RESCAN_16(...) \
  RANKCAST_RESCAN_4(RANKCAST_RESCAN_4(RANKCAST_RESCAN_4(RANKCAST_RESCAN_4(__VA_ARGS__))))
#define RANKCAST_RESCAN_4(...) \
  RANKCAST_RESCAN_1(RANKCAST_RESCAN_1(RANKCAST_RESCAN_1(RANKCAST_RESCAN_1(__VA_ARGS__))))
#define RANKCAST_RESCAN_1(...) __VA_ARGS__

namespace rankcast {

template <typename Value>
concept OptionalValue = requires(Value value) { value.has_value(); };

template <typename Value>
void write_json(JsonWriter& json, const Value& value);

/// Adds a record's keys to an open object.
template <typename Record>
void write_keys(JsonWriter& json, const Record& record) {
  visit_keys(record,
             [&](std::string_view key, const auto& member) { write_json(json.key(key), member); });
}

/// Writes a scalar, an optional (null if empty), a map by text, a range or a record.
template <typename Value>
void write_json(JsonWriter& json, const Value& value) {
  if constexpr (std::same_as<Value, bool>) {
    json.boolean(value);
  } else if constexpr (std::unsigned_integral<Value>) {
    json.unsigned_integer(value);
  } else if constexpr (std::integral<Value>) {
    json.integer(value);
  } else if constexpr (std::floating_point<Value>) {
    json.number(value);
  } else if constexpr (std::convertible_to<Value, std::string_view>) {
    json.text(value);
  } else if constexpr (OptionalValue<Value>) {
    value ? write_json(json, *value) : void(json.null());
  } else if constexpr (requires { typename Value::mapped_type; }) {
    json.begin_object();
    for (const auto& [key, item] : value) {
      write_json(json.key(key), item);
    }
    json.end_object();
  } else if constexpr (std::ranges::range<Value>) {
    json.begin_array();
    for (const auto& item : value) {
      write_json(json, item);
    }
    json.end_array();
  } else {
    write_keys(json.begin_object(), value);
    json.end_object();
  }
}

/// Reads what write_json wrote. A record keeps its defaults for keys that the file lacks, as files
/// of earlier releases do.
template <typename Value>
void read_value(const Config& config, Value& value) {
  if constexpr (std::same_as<Value, bool>) {
    value = config.boolean();
  } else if constexpr (std::integral<Value>) {
    value = static_cast<Value>(
        config.integer(0, std::numeric_limits<std::make_signed_t<Value>>::max()));
  } else if constexpr (std::floating_point<Value>) {
    constexpr double largest = 1e30;
    value = config.number(0, largest);
  } else if constexpr (std::convertible_to<Value, std::string_view>) {
    value = config.text();
  } else if constexpr (OptionalValue<Value>) {
    if (config.shape != Config::Shape::null) {
      read_value(config, value.emplace());
    }
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (const Config& entry : config.entries()) {
      read_value(entry, value[entry.key]);
    }
  } else if constexpr (std::ranges::range<Value>) {
    for (const Config& item : config.items()) {
      read_value(item, value.emplace_back());
    }
  } else {
    visit_keys(value, [&](std::string_view key, auto& member) {
      if (const Config* found = config.find(key)) {
        read_value(*found, member);
      }
    });
  }
}

}  // namespace rankcast
