#include "base/io/json_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/io/input_file.h"
#include "base/io/json_syntax.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

/// Calls a parser of base/unit_text.h, finding the place only if it fails.
template <typename Parse>
auto parse_at(const JsonValue& value, const Parse& parse) {
  try {
    return parse(value.text(), "");
  } catch (const Error&) {
    return parse(value.text(), value.place());
  }
}

/// The parser fills about three times the text's size, and page faults would take longer than the
/// parsing. Each of its blocks has an entry for every byte of text, or more.
void reserve_in_huge_pages(simdjson::dom::parser& parser, std::size_t size) {
  constexpr std::size_t large_text = std::size_t{1} << 20;
  if (size >= large_text && (size > parser.capacity() || size > parser.doc.capacity()) &&
      size <= parser.max_capacity() && parser.allocate(size) == simdjson::SUCCESS &&
      parser.doc.allocate(size) == simdjson::SUCCESS) {
    advise_huge_pages(parser.implementation->structural_indexes.get(),
                      size * sizeof(std::uint32_t));
    advise_huge_pages(parser.doc.tape.get(), size * sizeof(std::uint64_t));
    advise_huge_pages(parser.doc.string_buf.get(), size);
  }
}

}  // namespace

JsonValue JsonValue::part(simdjson::simdjson_result<simdjson::dom::element> found,
                          std::string_view key, std::size_t index) const {
  static const simdjson::dom::document absent = [] {
    simdjson::dom::document document;
    const std::string text = "null";
    simdjson::dom::parser parser;
    parser.parse_into_document(document, text).value();
    return document;
  }();
  simdjson::dom::element element;
  return {std::move(found).get(element) == simdjson::SUCCESS ? element : absent.root(), *this, key,
          index};
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> all;
  if (is_list()) {
    for_each_item([&](const JsonValue& value) { all.push_back(value); });
  }
  return all;
}

std::optional<double> JsonValue::as_number() const {
  double value = 0;
  return element_.get(value) == simdjson::SUCCESS ? value : to_number(as_text());
}

std::optional<std::int64_t> JsonValue::as_integer() const {
  if (std::int64_t whole = 0; element_.get(whole) == simdjson::SUCCESS) {
    return whole;
  }
  if (double real = 0; element_.get(real) == simdjson::SUCCESS && std::abs(real) < 0x1p63 &&
                       std::trunc(real) == real) {
    return static_cast<std::int64_t>(real);
  }
  return is_text() ? to_integer(text()) : std::nullopt;
}

std::int64_t JsonValue::any_integer(std::int64_t least, std::int64_t most) const {
  const std::optional<std::int64_t> value = as_integer();
  if (!value || *value < least || *value > most) {
    expect(least == INT64_MIN ? "a whole number"
                              : fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

std::uint64_t JsonValue::any_unsigned_integer() const {
  std::uint64_t value = 0;
  if (element_.get(value) == simdjson::SUCCESS) {
    return value;
  }
  if (is_text()) {
    const std::string_view digits = text();
    const char* const end = digits.data() + digits.size();
    if (const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        read.ec == std::errc() && read.ptr == end) {
      return value;
    }
  }
  return static_cast<std::uint64_t>(integer(0));
}

double JsonValue::number(double least, double most) const {
  const double value = as_number().value_or(NAN);
  if (!(value >= least && value <= most)) {
    expect(fmt::format("a number from {:g} to {:g}", least, most));
  }
  return value;
}

bool JsonValue::boolean() const {
  if (bool value = false; element_.get(value) == simdjson::SUCCESS) {
    return value;
  }
  if (!element_.is_int64()) {
    expect("true or false");
  }
  return integer(0, 1) == 1;
}

std::string JsonValue::name() const {
  return is_text() ? std::string(text()) : std::to_string(integer());
}

Time JsonValue::any_time(Time unit) const {
  if (is_text() && !to_number(text())) {
    return parse_at(*this, parse_time);
  }
  const std::int64_t most = time_limit.count() / unit.count();
  if (element_.is_int64()) {
    return unit * integer(0, most);
  }
  return round_to_time(number(0, static_cast<double>(most)) * static_cast<double>(unit.count()));
}

Bytes JsonValue::size(Bytes most) const {
  if (!is_text() || to_number(text())) {
    return Bytes(integer(0, most.count()));
  }
  const Bytes bytes = parse_at(*this, parse_size);
  if (bytes > most) {
    expect("a size of at most " + format_size(most));
  }
  return bytes;
}

std::size_t JsonValue::most_objects_of(std::size_t bytes) const {
  constexpr std::size_t longest_exact_length = 0xff'fffe;
  const std::size_t fitting = source_->text.size() / bytes;
  return length() <= longest_exact_length ? std::min(length(), fitting) : fitting;
}

std::optional<JsonValue> JsonValue::first_item() const {
  const simdjson::dom::array items = list();
  return items.begin() != items.end() ? std::optional(JsonValue(*items.begin(), *this, key_, 0))
                                      : std::nullopt;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  for (const bool exact : {true, false}) {
    for (const auto [name, value] : object()) {
      if (exact ? name == key : normalized_name(name) == normalized_name(key)) {
        return JsonValue(value, *this, name, 0);
      }
    }
  }
  return std::nullopt;
}

JsonValue JsonValue::at(std::string_view key) const {
  const std::optional<JsonValue> value = find(key);
  if (!value) {
    refuse(place(), fmt::format("the key {} is missing", quote(key)), "add it");
  }
  return *value;
}

void JsonValue::allow_keys(std::initializer_list<std::string_view> known) const {
  std::vector<bool> seen(known.size());
  for_each_entry([&](const JsonValue& entry) {
    const auto* name = std::ranges::find(known, entry.key());
    name = name != known.end()
               ? name
               : std::ranges::find(known, normalized_name(entry.key()), normalized_name);
    if (name == known.end()) {
      refuse(entry.place(), "unknown key " + quote(entry.key()), suggest_name(entry.key(), known));
    }
    if (seen[name - known.begin()]) {
      entry.refuse_repeated_key();
    }
    seen[name - known.begin()] = true;
  });
}

std::string JsonValue::pointer() const {
  if (parent_ == nullptr) {
    return "";
  }
  std::string path = parent_->pointer() + '/';
  if (parent_->is_list()) {
    return path + std::to_string(index_);
  }
  for (const char c : key_) {
    path += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  }
  return path;
}

std::string JsonValue::place() const {
  const std::string_view text = source_->text;
  const std::string_view rest = text.substr(source_->start);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  std::string_view token = trim(rest);
  if (parent_ != nullptr &&
      (parser.iterate(rest.data(), rest.size(), rest.size() + input_padding).get(document) !=
           simdjson::SUCCESS ||
       document.at_pointer(pointer()).raw_json_token().get(token) != simdjson::SUCCESS)) {
    return fmt::format("{} (at {})", place_in_text(source_->path, text, source_->start),
                       quote(pointer()));
  }
  return place_in_text(source_->path, text, static_cast<std::size_t>(token.data() - text.data()));
}

std::string JsonValue::printed() const { return simdjson::minify(element_); }

void JsonValue::expect(std::string_view wanted) const {
  const bool is_item = parent_ != nullptr && parent_->is_list();
  refuse(place(),
         fmt::format("{} {} {}", key_.empty() ? "the file" : quote(key_), is_item ? "holds" : "is",
                     quote(is_text() ? std::string(text()) : printed())),
         "give " + std::string(wanted));
}

void JsonValue::refuse_repeated_key() const {
  refuse(place(), "the key " + quote(key_) + " occurs twice", "remove one of them");
}

void blank_comments(std::string& text) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (in_string || text[i] == '"') {
      in_string = in_string != (text[i] == '"');
      i += text[i] == '\\' ? 1 : 0;
    } else if (text[i] == '/' && (text[i + 1] == '/' || text[i + 1] == '*')) {
      const bool is_line = text[i + 1] == '/';
      const std::size_t ending = text.find(is_line ? "\n" : "*/", i + 2);
      if (!is_line && ending == std::string::npos) {
        return;
      }
      const std::size_t end = is_line ? std::min(ending, text.size()) : ending + 2;
      std::replace_if(text.data() + i, text.data() + end, [](char c) { return c != '\n'; }, ' ');
    }
  }
}

simdjson::dom::element parse_document(simdjson::dom::parser& parser, std::string& text,
                                      const std::string& path, void (*repair)(std::string&)) {
  reserve_in_huge_pages(parser, text.size());
  simdjson::dom::element root;
  if (parser.parse(text).get(root) == simdjson::SUCCESS) {
    return root;
  }
  repair(text);
  // simdjson names no place, and takes no whole number beyond 64 bits, such as a count of FLOPs.
  if (parser.parse(text).get(root) != simdjson::SUCCESS) {
    if (const auto error = parser.parse(reprinted_json(text, path)).get(root)) {
      refuse(path, fmt::format("this JSON cannot be read ({})", simdjson::error_message(error)),
             "keep nesting within 1,024 levels");
    }
  }
  return root;
}

}  // namespace rankcast
