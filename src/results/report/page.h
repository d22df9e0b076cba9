#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rankcast::report {

enum class PageKind : std::uint8_t { run, bench, search, plan };

/// One HTML file that holds its style, its scripts and `data`, which is JSON from JsonWriter.
std::string html_page(PageKind kind, std::string_view data);

}  // namespace rankcast::report
