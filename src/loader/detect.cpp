#include "loader/detect.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "io/input_file.h"

namespace rankcast {
namespace {

/// A protobuf file may start with any character, but its field tags are control characters.
bool is_binary(std::string_view content, std::string_view path) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    return path.ends_with(".et");  // Otherwise UTF-16.
  }
  return std::ranges::any_of(content.substr(0, 512), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

}  // namespace

Encoding detect_encoding(std::string& content, const std::string& path) {
  if (content.empty() || is_binary(content, path)) {
    return Encoding::protobuf;
  }
  normalise_encoding(content);
  const std::string_view text = trim(content);
  if (!text.starts_with('{') && !text.starts_with('[') && !text.starts_with('/')) {
    return Encoding::text;
  }
  // The profiler writes its key after the devices' properties and the process groups.
  const std::string_view start = text.substr(0, std::size_t{1} << 16);
  const bool is_other = start.find("\"workload_graph\"") != std::string_view::npos;
  return !is_other && text.find("\"traceEvents\"") != std::string_view::npos ? Encoding::kineto
                                                                             : Encoding::json;
}

}  // namespace rankcast
