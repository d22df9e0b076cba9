#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace rankcast {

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
                                     std::int64_t most = INT64_MAX) const {
    const std::int64_t count = plain_count();
    return count >= 0 && count >= least && count <= most ? count : any_integer(least, most);
  }
  [[nodiscard]] std::uint64_t unsigned_integer() const {
    const std::int64_t count = plain_count();
    return count >= 0 ? static_cast<std::uint64_t>(count) : any_unsigned_integer();
  }
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::string_view text() const {
    std::string_view value;
    if (element_.get(value) != simdjson::SUCCESS) {
      expect("a text in quotes");
    }
    return value;
  }
  /// A text, or a whole number in decimal.
  [[nodiscard]] std::string name() const;
  /// A number of units, or a text such as "1.5us".
  [[nodiscard]] Time time(Time unit) const {
    const Int128 exact = Int128{plain_count()} * unit.count();
    return exact >= 0 && exact <= time_limit.count() ? Time(static_cast<std::int64_t>(exact))
                                                     : any_time(unit);
  }
  /// A number of bytes, or a text such as "64M".
  [[nodiscard]] Bytes size(Bytes most) const;

  // For files whose writers differ in what they give. These refuse nothing, and what is absent or
  // of another type is null or empty.
  [[nodiscard]] JsonValue operator[](std::string_view key) const {
    return part(element_[key], key, 0);
  }
  [[nodiscard]] JsonValue item(std::size_t index) const {
    return part(element_.at(index), key_, index);
  }
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::string_view as_text() const {
    std::string_view value;
    return element_.get(value) == simdjson::SUCCESS ? value : std::string_view();
  }
  [[nodiscard]] std::optional<std::int64_t> as_integer() const;
  [[nodiscard]] std::optional<double> as_number() const;

  /// Of a list. Exact only up to 2^24.
  [[nodiscard]] std::size_t length() const { return list().size(); }
  /// Never fewer than the items of a list that are objects of at least `bytes` in the file.
  [[nodiscard]] std::size_t most_objects_of(std::size_t bytes) const;
  [[nodiscard]] std::optional<JsonValue> first_item() const;
  /// Compares keys by normalized_name.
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
  [[noreturn, gnu::noinline]] void expect(std::string_view wanted) const;
  [[noreturn]] void refuse_repeated_key() const;

 private:
  JsonValue(simdjson::dom::element element, const JsonValue& parent, std::string_view key,
            std::size_t index)
      : element_(element), source_(parent.source_), parent_(&parent), key_(key), index_(index) {}

  [[nodiscard]] JsonValue part(simdjson::simdjson_result<simdjson::dom::element> found,
                               std::string_view key, std::size_t index) const;
  /// Negative unless the value is a whole number without quotes, as nearly all are.
  [[nodiscard]] std::int64_t plain_count() const {
    std::int64_t count = 0;
    return element_.get(count) == simdjson::SUCCESS ? count : -1;
  }
  [[nodiscard, gnu::noinline]] std::int64_t any_integer(std::int64_t least,
                                                        std::int64_t most) const;
  [[nodiscard, gnu::noinline]] std::uint64_t any_unsigned_integer() const;
  [[nodiscard, gnu::noinline]] Time any_time(Time unit) const;

  [[nodiscard]] simdjson::dom::array list() const {
    simdjson::dom::array items;
    if (element_.get(items) != simdjson::SUCCESS) {
      expect("a list in [ ]");
    }
    return items;
  }
  [[nodiscard]] simdjson::dom::object object() const {
    simdjson::dom::object entries;
    if (element_.get(entries) != simdjson::SUCCESS) {
      expect("an object in { }");
    }
    return entries;
  }
  [[nodiscard]] std::string pointer() const;

  simdjson::dom::element element_;
  const JsonSource* source_;
  const JsonValue* parent_ = nullptr;
  std::string_view key_;
  std::size_t index_ = 0;
};

/// Overwrites // and /* */ comments with spaces.
void blank_comments(std::string& text);

/// If `text` is not strict JSON, `repair` may change it in place. Refuses bad syntax with line and
/// column. The result lives until `parser` is used again.
simdjson::dom::element parse_document(simdjson::dom::parser& parser, std::string& text,
                                      const std::string& path,
                                      void (*repair)(std::string&) = blank_comments);

}  // namespace rankcast
