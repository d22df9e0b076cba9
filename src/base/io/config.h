#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace rankcast {

/// A value in a small YAML or JSON file that knows its place. Each accessor refuses a value of
/// the wrong type, naming file, line and key. Keys are compared by normalized_name, and a repeated
/// key is refused on reading.
struct Config {
  enum class Shape : std::uint8_t { null, scalar, list, map };

  Shape shape = Shape::null;
  std::string place;  ///< "file:line:column"
  std::string key;    ///< As written. A list's items carry the list's key.
  std::string scalar;
  std::vector<Config> children;

  [[nodiscard]] const std::vector<Config>& items() const;
  [[nodiscard]] const std::vector<Config>& entries() const;
  /// Null if the map lacks the key.
  [[nodiscard]] const Config* find(std::string_view name) const;
  [[nodiscard]] const Config& at(std::string_view name) const;
  /// Refuses any other key, naming the nearest known one.
  void allow_keys(std::initializer_list<std::string_view> known) const;

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(double least, double most) const;
  /// true, false, yes, no, on, off, or a number that is true unless zero.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] Time time() const;
  [[nodiscard]] Rate rate() const;
  [[nodiscard]] Bytes size() const;
};

/// A list's items, or the value itself where a list of one may be written without brackets.
inline std::span<const Config> one_or_many(const Config& value) {
  return value.shape == Config::Shape::list ? std::span(value.children) : std::span(&value, 1);
}

Config parse_yaml(std::string_view content, const std::string& path);
/// Accepts // and /* */ comments.
Config parse_json(std::string_view content, const std::string& path);
Config read_yaml(const std::string& path);
Config read_json(const std::string& path);

}  // namespace rankcast
