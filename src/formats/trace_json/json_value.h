#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace rankcast::trace_json {

/// The text that a value was parsed from.
struct JsonSource {
  std::string path;
  std::string_view text;  ///< With input_padding spare bytes behind it.
  std::size_t start = 0;  ///< Of the document, where several follow each other.
};

/// A value in a large JSON file. It knows its parents, which must outlive it, so an error can name
/// line and column without a place being stored. Each getter refuses a value of another type.
class JsonValue {
 public:
  JsonValue(simdjson::dom::element element, const JsonSource& source)
      : element_(element), source_(&source) {}

  [[nodiscard]] simdjson::dom::element element() const { return element_; }
  /// A list's items carry the list's key.
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] bool is_list() const { return element_.is_array(); }
  [[nodiscard]] bool is_object() const { return element_.is_object(); }
  [[nodiscard]] bool is_text() const { return element_.is_string(); }
  [[nodiscard]] bool is_null() const { return element_.is_null(); }

  // Numbers may be quoted, as in protobuf's JSON.
  [[nodiscard]] std::int64_t integer(std::int64_t least = INT64_MIN,
                                     std::int64_t most = INT64_MAX) const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::string_view text() const;
  /// A text, or a whole number in decimal.
  [[nodiscard]] std::string name() const;
  /// A number of units, or a text such as "1.5us".
  [[nodiscard]] Time time(Time unit) const;
  /// A number of bytes, or a text such as "64M".
  [[nodiscard]] Bytes size(Bytes most) const;

  /// Of a list. Exact only up to 2^24.
  [[nodiscard]] std::size_t length() const { return list().size(); }
  [[nodiscard]] std::optional<JsonValue> first_item() const;
  /// Compares keys by fold_name.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  [[nodiscard]] JsonValue at(std::string_view key) const;
  /// Refuses any other key, naming the nearest known one.
  void allow_keys(std::initializer_list<std::string_view> known) const;

  template <typename Visit>
  void for_each_item(const Visit& visit) const {
    std::size_t index = 0;
    for (const simdjson::dom::element item : list()) {
      visit(JsonValue(item, *this, key_, index++));
    }
  }

  /// A value that is not a list counts as a list of one.
  template <typename Visit>
  void for_one_or_each(const Visit& visit) const {
    is_list() ? for_each_item(visit) : visit(*this);
  }

  template <typename Visit>
  void for_each_entry(const Visit& visit) const {
    for (const auto [key, value] : object()) {
      visit(JsonValue(value, *this, key, 0));
    }
  }

  /// "file:line:column". Parses the file again, so it is for errors and first warnings only.
  [[nodiscard]] std::string place() const;
  /// As JSON without blanks.
  [[nodiscard]] std::string printed() const;
  /// Refuses the value as not being `wanted`.
  [[noreturn]] void expect(const std::string& wanted) const;

 private:
  JsonValue(simdjson::dom::element element, const JsonValue& parent, std::string_view key,
            std::size_t index)
      : element_(element), source_(parent.source_), parent_(&parent), key_(key), index_(index) {}

  [[nodiscard]] simdjson::dom::array list() const;
  [[nodiscard]] simdjson::dom::object object() const;
  [[nodiscard]] std::string pointer() const;

  simdjson::dom::element element_;
  const JsonSource* source_;
  const JsonValue* parent_ = nullptr;
  std::string_view key_;
  std::size_t index_ = 0;
};

/// Accepts comments, which it blanks out in `text`. Refuses bad syntax with line and column.
simdjson::dom::element parse_document(simdjson::dom::parser& parser, std::string& text,
                                      const std::string& path);

}  // namespace rankcast::trace_json
