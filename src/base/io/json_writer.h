#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace rankcast {

/// Appends a JSON string that is also safe inside an HTML script. Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// Appends JSON to a string, which its owner may drain between calls.
class JsonWriter {
 public:
  /// Containers nested deeper than `indented_depth` stay on one line.
  explicit JsonWriter(std::string& out, int indented_depth = 2);
  /// With a blank after each comma and colon.
  static JsonWriter on_one_line(std::string& out);

  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name);

  JsonWriter& text(std::string_view value);
  JsonWriter& texts(std::span<const std::string> values);
  JsonWriter& integer(std::int64_t value);
  JsonWriter& unsigned_integer(std::uint64_t value);
  /// The shortest form that reads back equal; null if not finite.
  JsonWriter& number(double value);
  JsonWriter& boolean(bool value);
  JsonWriter& null();
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);
  /// Exact decimal nanoseconds: 1500 ps is 1.5.
  JsonWriter& nanoseconds(Time value);

 private:
  void separate();
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string& out_;
  int indented_depth_;
  bool has_blanks_;
  std::vector<bool> has_items_;
  bool after_key_ = false;
};

}  // namespace rankcast
