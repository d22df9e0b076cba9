#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
/// Lower case without '-', '_' and spaces: the form in which names are compared.
std::string normalized_name(std::string_view name);

/// The whole of `text` must be the number, in decimal; "1e3" and "12.0" count as integers.
std::optional<std::int64_t> to_integer(std::string_view text);
/// The whole of `text` must be a finite number.
std::optional<double> to_number(std::string_view text);

/// A remedy for an unknown name: the nearest known one, or the list if none is near.
std::string suggest_name(std::string_view unknown, std::span<const std::string_view> known);
/// A user's text for a message: in quotes, cut short if long, control characters escaped.
std::string quote(std::string_view text);
/// "1 rank", "2,048 ranks".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace rankcast
