#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace rankcast {
namespace {

constexpr std::size_t longest_quote = 80;
constexpr std::size_t most_listed_names = 24;

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

template <typename Number>
std::optional<Number> read_whole(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') {
    text.remove_prefix(1);
  }
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// Insertions, deletions, substitutions and swaps of neighbours count one each.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::optional<std::string_view> nearest_name(std::string_view unknown,
                                             std::span<const std::string_view> known) {
  const std::string wanted = normalized_name(unknown.substr(0, longest_quote));
  std::optional<std::string_view> nearest;
  std::size_t least = wanted.size() / 3 + 1;
  for (const std::string_view name : known) {
    const std::string normalized = normalized_name(name);
    std::size_t distance = edit_distance(wanted, normalized);
    // A name may be cut short or drawn out, also in its last word: local-mem-bandwidth.
    const std::size_t common = std::ranges::mismatch(wanted, normalized).in1 - wanted.begin();
    if (common >= 3 && common * 5 >= std::min(wanted.size(), normalized.size()) * 4) {
      distance = std::min(distance, wanted.size() / 3);
    }
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return text.substr(0, 0);
  }
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), lower_letter);
  return lower;
}

std::string normalized_name(std::string_view name) {
  std::string normalized = lower_case(name);
  std::erase_if(normalized, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return normalized;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  if (const auto exact = read_whole<std::int64_t>(text)) {
    return exact;
  }
  const auto number = to_number(text);
  if (!number || *number != std::trunc(*number) || std::abs(*number) >= 0x1p63) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

std::optional<double> to_number(std::string_view text) {
  const auto number = read_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string suggest_name(std::string_view unknown, std::span<const std::string_view> known) {
  if (const auto nearest = nearest_name(unknown, known)) {
    return "did you mean " + quote(*nearest) + "?";
  }
  if (known.empty()) {
    return "remove it";
  }
  std::string list = "use one of ";
  for (std::size_t i = 0; i < std::min(known.size(), most_listed_names); ++i) {
    list.append(i == 0 ? "" : ", ").append(known[i]);
  }
  return known.size() > most_listed_names ? list + ", ..." : list;
}

std::string quote(std::string_view text) {
  std::size_t length = std::min(text.size(), longest_quote);
  // Cut between UTF-8 characters.
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) {
    --length;
  }
  std::string quoted = "'";
  for (const char c : text.substr(0, length)) {
    constexpr std::string_view hex = "0123456789abcdef";
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n' || c == '\t') {
      quoted += c == '\n' ? "\\n" : "\\t";
    } else if (byte < 0x20 || byte == 0x7f) {
      quoted += {'\\', 'x', hex[byte >> 4], hex[byte & 15]};
    } else {
      quoted += c;
    }
  }
  return quoted + (length < text.size() ? "...'" : "'");
}

std::string counted(std::int64_t count, std::string_view noun) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  if (noun.empty()) {
    return text;
  }
  text.append(" ").append(noun);
  if (count == 1) {
    return text;
  }
  if (noun.size() > 1 && noun.back() == 'y' &&
      std::string_view("aeou").find(noun[noun.size() - 2]) == std::string_view::npos) {
    text.pop_back();
    return text + "ies";
  }
  const bool hisses = noun.ends_with("s") || noun.ends_with("x") || noun.ends_with("ch");
  return text + (hisses ? "es" : "s");
}

}  // namespace rankcast
