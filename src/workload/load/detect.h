#pragma once

#include <cstdint>
#include <string>

namespace rankcast {

enum class Encoding : std::uint8_t { protobuf, json, kineto, text };

/// Tells by content. Text is left in `content` as plain UTF-8.
Encoding detect_encoding(std::string& content, const std::string& path);

}  // namespace rankcast
