#include "workload/profile_header.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "base/error.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {
namespace {

std::optional<std::int64_t> count_after(std::string_view text, std::string_view key) {
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(found + key.size());
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n:\""), text.size()));
  return to_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<ProfileHeader> header_in_file(const std::string& path) {
  constexpr std::string_view info_key = "\"distributedInfo\"";
  std::string text = read_file_start(path, 1 << 16);
  const auto holds = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  const bool has_header = holds("\"deviceProperties\"") || holds("\"schemaVersion\"");
  if (holds("\"workload_graph\"") || holds("\"programs\"") ||
      !(holds("\"traceEvents\"") || (has_header && holds(info_key)))) {
    return std::nullopt;
  }
  // Tools that add the rank to a profile put it after the events.
  if (!holds(info_key) && has_header) {
    text = read_text_file(path);
  }
  const std::string_view info =
      std::string_view(text).substr(std::min(text.find(info_key), text.size()));
  const std::string_view own = info.substr(0, info.find("\"traceEvents\""));
  return ProfileHeader{count_after(own, "\"rank\""), count_after(own, "\"world_size\"")};
}

}  // namespace

std::optional<ProfileHeader> peek_at_profile(const std::string& path) {
  // A pipe can be read only once.
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) {
    return std::nullopt;
  }
  const UnguardedReads sniffing;
  try {
    return header_in_file(path);
  } catch (const Error&) {
    return std::nullopt;  // Reading it explains the fault, if it is wanted.
  }
}

}  // namespace rankcast
