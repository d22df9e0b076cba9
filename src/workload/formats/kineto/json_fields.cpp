#include "workload/formats/kineto/json_fields.h"

#include <cmath>

#include "base/error.h"
#include "base/io/config.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast::kineto {

namespace {

/// The profiler prints "inf" for the bandwidth of a copy that took no time, and copies names
/// unescaped. Repairs both in place, so that positions in the file still hold.
void repair_profiler_json(std::string& text) {
  const bool is_utf8 = simdjson::validate_utf8(text);
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string && byte == '\\') {
      ++i;
    } else if (in_string && (byte < ' ' || (byte >= 0x80 && !is_utf8))) {
      text[i] = '?';
    } else if (!in_string && byte >= 'I') {
      for (const std::string_view word : {"Infinity", "inf", "NaN", "nan"}) {
        if (text.compare(i, word.size(), word) == 0) {
          text.replace(i, word.size(), word.size(), ' ');
          text[i] = '0';
        }
      }
    }
  }
}

}  // namespace

Field load_json(const std::string& path, simdjson::dom::parser& parser) {
  std::string content = read_file(path);
  normalise_encoding(content);
  Field document = parser.parse(content);
  if (document.error() != simdjson::SUCCESS) {
    repair_profiler_json(content);
    document = parser.parse(content);
  }
  if (document.error() != simdjson::SUCCESS) {
    check_json_syntax(content, path);
    refuse(path, std::string("the profile cannot be read: ") + error_message(document.error()),
           "export it again, with fewer steps if it is above 4 GiB");
  }
  return document;
}

std::string_view text_of(const Field& field) {
  std::string_view text;
  return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

std::optional<std::int64_t> integer_of(const Field& field) {
  std::int64_t value = 0;
  if (field.get(value) == simdjson::SUCCESS) {
    return value;
  }
  if (double real = 0; field.get(real) == simdjson::SUCCESS) {
    const bool is_whole = std::abs(real) < 0x1p63 && std::trunc(real) == real;
    return is_whole ? std::optional(static_cast<std::int64_t>(real)) : std::nullopt;
  }
  const std::string_view text = trim(text_of(field));
  return text.empty() ? std::nullopt : to_integer(text);
}

std::vector<std::int64_t> integers_of(const Field& field) {
  std::vector<std::optional<std::int64_t>> items;
  if (const std::string_view text = trim(text_of(field)); text.size() > 2) {
    for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
      items.push_back(to_integer(trim(item)));
    }
  }
  for (const Field& item : items_of(field)) {
    items.push_back(integer_of(item));
  }
  std::vector<std::int64_t> values;
  for (const auto& item : items) {
    if (!item || *item < 0) {
      return {};
    }
    values.push_back(*item);
  }
  return values;
}

std::vector<Field> items_of(const Field& field) {
  std::vector<Field> items;
  if (simdjson::dom::array array; field.get(array) == simdjson::SUCCESS) {
    for (simdjson::dom::element item : array) {
      items.emplace_back(simdjson::dom::element(item));
    }
  }
  return items;
}

}  // namespace rankcast::kineto
