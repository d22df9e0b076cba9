#include "base/io/json_writer.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>

namespace rankcast {
namespace {

template <typename Number, typename... Format>
void append_number(std::string& out, Number value, Format... format) {
  std::array<char, 32> digits{};
  out.append(digits.data(),
             std::to_chars(digits.data(), digits.data() + digits.size(), value, format...).ptr);
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  out += '"';
  // Keys and most names need no escape, and are copied at once.
  const auto plain = static_cast<std::size_t>(std::ranges::find_if(text,
                                                                   [](unsigned char c) {
                                                                     return c < 0x20 || c >= 0x80 ||
                                                                            c == '"' || c == '\\' ||
                                                                            c == '<';
                                                                   }) -
                                              text.begin());
  out.append(text.substr(0, plain));
  for (std::size_t i = plain; i < text.size(); ++i) {
    const char c = text[i];
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80) {
      const char* const start = text.data() + i;
      const char* const end = std::find_if(start, text.data() + text.size(),
                                           [](unsigned char next) { return next < 0x80; });
      utf8::unchecked::replace_invalid(start, end, std::back_inserter(out));
      i += static_cast<std::size_t>(end - start) - 1;
    } else if (c == '"' || c == '\\' || c == '\n') {
      out += {'\\', c == '\n' ? 'n' : c};
    } else if (byte < 0x20 || c == '<') {
      out += {'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
    } else {
      out += c;
    }
  }
  out += '"';
}

JsonWriter::JsonWriter(std::string& out, int indented_depth)
    : out_(out), indented_depth_(indented_depth), has_blanks_(indented_depth > 0) {}

JsonWriter JsonWriter::on_one_line(std::string& out) {
  JsonWriter writer(out, 0);
  writer.has_blanks_ = true;
  return writer;
}

void JsonWriter::separate() {
  if (after_key_ || has_items_.empty()) {
    after_key_ = false;
    return;
  }
  const bool follows = has_items_.back();
  has_items_.back() = true;
  if (static_cast<int>(has_items_.size()) <= indented_depth_) {
    out_ += follows ? ",\n" : "\n";
    out_.append(2 * has_items_.size(), ' ');
  } else if (follows) {
    out_ += has_blanks_ ? ", " : ",";
  }
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  has_items_.push_back(false);
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  const bool indented = has_items_.back() && static_cast<int>(has_items_.size()) <= indented_depth_;
  has_items_.pop_back();
  if (indented) {
    out_ += '\n';
    out_.append(2 * has_items_.size(), ' ');
  }
  out_ += bracket;
  return *this;
}

JsonWriter& JsonWriter::begin_object() { return open('{'); }
JsonWriter& JsonWriter::end_object() { return close('}'); }
JsonWriter& JsonWriter::begin_array() { return open('['); }
JsonWriter& JsonWriter::end_array() { return close(']'); }

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_ += has_blanks_ ? ": " : ":";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::text(std::string_view value) {
  separate();
  append_json_string(out_, value);
  return *this;
}

JsonWriter& JsonWriter::texts(std::span<const std::string> values) {
  begin_array();
  for (const std::string& value : values) {
    text(value);
  }
  return end_array();
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  separate();
  append_number(out_, value);
  return *this;
}

JsonWriter& JsonWriter::unsigned_integer(std::uint64_t value) {
  separate();
  append_number(out_, value);
  return *this;
}

JsonWriter& JsonWriter::number(double value) {
  if (!std::isfinite(value)) {
    return null();
  }
  separate();
  // People read 1000000 more easily than 1e+06.
  if (std::abs(value) >= 1 && std::abs(value) < 1e15) {
    append_number(out_, value, std::chars_format::fixed);
  } else if (std::abs(value) >= 0x1p63) {
    // Readers take bare digits for a 64-bit integer.
    append_number(out_, value, std::chars_format::scientific);
  } else {
    append_number(out_, value);
  }
  return *this;
}

JsonWriter& JsonWriter::boolean(bool value) {
  separate();
  out_ += value ? "true" : "false";
  return *this;
}

JsonWriter& JsonWriter::null() { return raw("null"); }

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::nanoseconds(Time value) {
  separate();
  const auto bits = static_cast<std::uint64_t>(value.count());
  const std::uint64_t magnitude = value < Time() ? 0 - bits : bits;
  out_ += value < Time() ? "-" : "";
  append_number(out_, magnitude / 1000);
  std::uint64_t fraction = magnitude % 1000;
  out_ += fraction != 0 ? "." : "";
  for (; fraction != 0; fraction = fraction % 100 * 10) {
    out_ += static_cast<char>('0' + fraction / 100);
  }
  return *this;
}

}  // namespace rankcast
