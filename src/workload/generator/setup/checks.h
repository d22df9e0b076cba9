#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"

namespace rankcast::generator {

inline constexpr std::int64_t largest_dimension = 1 << 24;
inline constexpr std::int64_t most_layers = 1 << 16;
inline constexpr std::int64_t most_experts = 4096;

/// Refuses a value outside the range, and returns any other.
std::int64_t in_range(std::int64_t value, const std::string& flag,
                      std::int64_t most = largest_dimension, std::int64_t least = 1);
void require_multiple(std::int64_t whole, std::string_view whole_name, std::int64_t part,
                      const std::string& part_name);
/// Rounds up, and refuses a size that no GPU could hold.
Bytes checked_bytes(double bytes);

constexpr double real(std::int64_t count) { return static_cast<double>(count); }

}  // namespace rankcast::generator
