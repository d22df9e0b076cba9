#include "formats/kineto/json_fields.h"

#include "base/error.h"
#include "base/text.h"
#include "io/input_file.h"

namespace rankcast::kineto {

Field load_json(const std::string& path, simdjson::dom::parser& parser) {
  std::string content = read_file(path);
  normalise_encoding(content);
  Field document = parser.parse(content);
  if (document.error() != simdjson::SUCCESS) {
    refuse(path, std::string("the profile is not valid JSON: ") + error_message(document.error()),
           "if the job ended while it was being written, export it again");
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
