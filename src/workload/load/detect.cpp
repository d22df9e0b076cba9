#include "workload/load/detect.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/io/input_file.h"
#include "base/text.h"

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

/// Much faster than find() where the first letter is common.
bool holds(std::string_view text, std::string_view word) {
  return memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
}

}  // namespace

Encoding detect_encoding(std::string& content, const std::string& path) {
  if (content.empty() || is_binary(content, path)) {
    return Encoding::protobuf;
  }
  normalise_encoding(content, path);
  const std::string_view text = trim(content);
  if (!text.starts_with('{') && !text.starts_with('[') && !text.starts_with('/')) {
    return Encoding::text;
  }
  // The profiler may write much else before its key. Others are spared the long search.
  const bool is_other = holds(text.substr(0, 1 << 16), "\"workload_graph\"");
  return !is_other && holds(text, "\"traceEvents\"") ? Encoding::kineto : Encoding::json;
}

}  // namespace rankcast
