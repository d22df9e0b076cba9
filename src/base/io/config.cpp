#include "base/io/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

[[noreturn]] void refuse_value(const Config& value, const std::string& wanted) {
  const std::string found = value.shape == Config::Shape::null   ? "empty"
                            : value.shape == Config::Shape::list ? "a list"
                            : value.shape == Config::Shape::map  ? "a map"
                                                                 : quote(value.scalar);
  refuse(value.place, (value.key.empty() ? "the document" : quote(value.key)) + " is " + found,
         "write " + wanted);
}

template <typename Number>
std::string range_text(std::string_view noun, Number least, Number most) {
  return most >= std::numeric_limits<Number>::max()
             ? fmt::format("{} of at least {}", noun, least)
             : fmt::format("{} from {} to {}", noun, least, most);
}

std::string keyed_place(const Config& value) {
  return value.key.empty() ? value.place : value.place + ": " + value.key;
}

}  // namespace

const std::vector<Config>& Config::items() const {
  if (shape != Shape::list) {
    refuse_value(*this, "a list, as in [a, b]");
  }
  return children;
}

const std::vector<Config>& Config::entries() const {
  if (shape != Shape::map) {
    refuse_value(*this, "a map of keys and values");
  }
  return children;
}

const Config* Config::find(std::string_view name) const {
  const std::string wanted = normalized_name(name);
  for (const Config& entry : entries()) {
    if (entry.key == name) {
      return &entry;
    }
  }
  for (const Config& entry : entries()) {
    if (normalized_name(entry.key) == wanted) {
      return &entry;
    }
  }
  return nullptr;
}

const Config& Config::at(std::string_view name) const {
  const Config* entry = find(name);
  if (entry == nullptr) {
    refuse(place,
           "the key " + quote(name) + " is missing" + (key.empty() ? "" : " in " + quote(key)),
           "add it");
  }
  return *entry;
}

void Config::allow_keys(std::initializer_list<std::string_view> known) const {
  for (const Config& entry : entries()) {
    const std::string normalized = normalized_name(entry.key);
    if (std::none_of(known.begin(), known.end(),
                     [&](std::string_view name) { return normalized_name(name) == normalized; })) {
      refuse(entry.place, "unknown key " + quote(entry.key), suggest_name(entry.key, known));
    }
  }
}

const std::string& Config::text() const {
  if (shape != Shape::scalar) {
    refuse_value(*this, "a single value");
  }
  return scalar;
}

std::int64_t Config::integer(std::int64_t least, std::int64_t most) const {
  const auto value = to_integer(trim(scalar));
  if (!value || *value < least || *value > most) {
    refuse_value(*this, range_text("a whole number", least, most));
  }
  return *value;
}

double Config::number(double least, double most) const {
  const auto value = to_number(trim(scalar));
  if (!value || *value < least || *value > most) {
    refuse_value(*this, range_text("a number", least, most));
  }
  return *value;
}

bool Config::boolean() const {
  const std::string word = lower_case(trim(scalar));
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  if (word == "false" || word == "no" || word == "off") {
    return false;
  }
  const auto value = to_number(word);
  if (!value) {
    refuse_value(*this, "true or false");
  }
  return *value != 0;
}

Time Config::time() const { return parse_time(text(), keyed_place(*this)); }
Rate Config::rate() const { return parse_rate(text(), keyed_place(*this)); }
Bytes Config::size() const { return parse_size(text(), keyed_place(*this)); }

}  // namespace rankcast
