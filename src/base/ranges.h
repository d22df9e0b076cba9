#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/ids.h"

namespace rankcast {

/// "0-3, 8", from ascending numbers. After `most_runs` runs it ends with "and 5 more".
std::string format_ranges(std::span<const std::uint32_t> numbers, std::size_t most_runs = SIZE_MAX);
std::string format_ranges(std::span<const Rank> ranks, std::size_t most_runs = SIZE_MAX);

/// "rank 3" or "ranks 0-2, 5", for the noun "rank".
template <typename Numbers>
std::string named_ranges(std::string_view noun, const Numbers& numbers,
                         std::size_t most_runs = SIZE_MAX) {
  return std::string(noun) + (numbers.size() == 1 ? " " : "s ") + format_ranges(numbers, most_runs);
}

/// Both ends are included.
struct NumberRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t step = 1;
};

/// Reads "3", "0-7" or "0-56:8". Empty for any other text, and for a range that falls.
std::optional<NumberRange> parse_range(std::string_view text);

}  // namespace rankcast
