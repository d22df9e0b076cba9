#include "workload/formats/json/json_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/io/config.h"
#include "base/io/input_file.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::trace_json {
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

/// Returns the position after the comment that starts at `start`, or `start` if it never ends.
std::size_t blank_comment(std::string& text, std::size_t start) {
  const bool is_line = text[start + 1] == '/';
  const std::size_t ending = text.find(is_line ? "\n" : "*/", start + 2);
  if (!is_line && ending == std::string::npos) {
    return start;
  }
  const std::size_t end = is_line ? std::min(ending, text.size()) : ending + 2;
  std::replace_if(text.data() + start, text.data() + end, [](char c) { return c != '\n'; }, ' ');
  return end;
}

/// Turns a whole number beyond 64 bits, such as a count of FLOPs, into a real one of equal length.
/// Returns the position after the number that starts at `start`.
std::size_t give_exponent(std::string& text, std::size_t start, bool& is_changed) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789.eE+-", start), text.size());
  std::uint64_t ignored = 0;
  const auto read = std::from_chars(text.data() + start, text.data() + end, ignored);
  if (read.ec == std::errc::result_out_of_range && read.ptr == text.data() + end) {
    text.replace(end - 2, 2, "e2");
    is_changed = true;
  }
  return end;
}

/// Rewrites what simdjson refuses and people write, without moving anything, so places stay right.
/// Returns whether there was any.
bool make_strict(std::string& text) {
  bool is_changed = false;
  bool in_string = false;
  for (std::size_t i = 0, next = 0; i < text.size(); i = std::max(i + 1, next)) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      next = text[i] == '\\' ? i + 2 : i;
    } else if (text[i] >= '0' && text[i] <= '9') {
      next = give_exponent(text, i, is_changed);
    } else if (text[i] == '/' && (text[i + 1] == '/' || text[i + 1] == '*')) {
      next = blank_comment(text, i);
      if (next == i) {
        break;
      }
      is_changed = true;
    }
  }
  return is_changed;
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

std::int64_t JsonValue::any_integer(std::int64_t least, std::int64_t most) const {
  std::optional<std::int64_t> value;
  if (std::int64_t whole = 0; element_.get(whole) == simdjson::SUCCESS) {
    value = whole;
  } else if (is_text()) {
    value = to_integer(text());
  } else if (double real = 0; element_.get(real) == simdjson::SUCCESS && std::abs(real) < 0x1p63 &&
                              std::trunc(real) == real) {
    value = static_cast<std::int64_t>(real);
  }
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
  double value = NAN;
  if (element_.get(value) != simdjson::SUCCESS) {
    value = is_text() ? to_number(text()).value_or(NAN) : NAN;
  }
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

simdjson::dom::element parse_document(simdjson::dom::parser& parser, std::string& text,
                                      const std::string& path) {
  reserve_in_huge_pages(parser, text.size());
  simdjson::dom::element root;
  const auto parse = [&] { return parser.parse(text.data(), text.size(), false).get(root); };
  simdjson::error_code error = parse();
  if (error != simdjson::SUCCESS && make_strict(text)) {
    error = parse();
  }
  if (error == simdjson::SUCCESS) {
    return root;
  }
  check_json_syntax(text, path);
  refuse(path, fmt::format("this JSON cannot be read ({})", simdjson::error_message(error)),
         "keep nesting within 1,024 levels and the text in UTF-8");
}

}  // namespace rankcast::trace_json
