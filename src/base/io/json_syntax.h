#pragma once

#include <string>
#include <string_view>

namespace rankcast {

/// Refuses the first syntax error, with line and column. Otherwise returns the same JSON, with an
/// exponent on each number that 64 bits do not hold.
std::string reprinted_json(std::string_view content, const std::string& path);

}  // namespace rankcast
