#include "base/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/text.h"

namespace rankcast {

std::string format_ranges(std::span<const std::uint32_t> numbers, std::size_t most_runs) {
  std::string text;
  for (std::size_t first = 0, last = 0, runs = 0; first < numbers.size(); first = ++last) {
    if (runs++ == most_runs) {
      return fmt::format("{} and {} more", text, numbers.size() - first);
    }
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", first == 0 ? "" : ", ", numbers[first]);
    text += last > first ? fmt::format("-{}", numbers[last]) : "";
  }
  return text;
}

std::string format_ranges(std::span<const Rank> ranks, std::size_t most_runs) {
  std::vector<std::uint32_t> numbers(ranks.size());
  std::ranges::transform(ranks, numbers.begin(), &Rank::index);
  return format_ranges(numbers, most_runs);
}

std::optional<NumberRange> parse_range(std::string_view text) {
  const auto number = [](std::string_view digits) { return to_integer(trim(digits)).value_or(-1); };
  const std::size_t colon = text.find(':');
  const std::string_view ends = text.substr(0, colon);
  const std::size_t dash = ends.find('-');
  NumberRange range{.first = number(ends.substr(0, dash))};
  range.last = dash == std::string_view::npos ? range.first : number(ends.substr(dash + 1));
  range.step = colon == std::string_view::npos ? 1 : number(text.substr(colon + 1));
  if (range.first < 0 || range.last < range.first || range.step < 1 ||
      range.step > std::numeric_limits<std::int32_t>::max()) {
    return std::nullopt;
  }
  return range;
}

}  // namespace rankcast
