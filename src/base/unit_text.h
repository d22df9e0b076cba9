#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

namespace rankcast {

// The parsers refuse a negative, overflowing or malformed value with an error at `place`.

/// "500ns", "1.5 us". Only zero may lack a unit.
Time parse_time(std::string_view text, const std::string& place);
/// "50GB/s", "50 GiB/s", "400Gb/s", "400Gbps". It must be positive.
Rate parse_rate(std::string_view text, const std::string& place);
/// "4096", "64K", "1GiB" (powers of 1024), "80GB" (powers of 1000).
Bytes parse_size(std::string_view text, const std::string& place);

// About four significant digits, in the unit that suits the value.
std::string format_time(Time time);
std::string format_rate(Rate rate);
std::string format_size(Bytes bytes);

}  // namespace rankcast
