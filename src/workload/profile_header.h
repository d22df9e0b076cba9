#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rankcast {

/// What a file of PyTorch's profiler says of its process.
struct ProfileHeader {
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
};

/// Empty unless the file starts as such a profile does. It is not parsed, and seldom read whole.
std::optional<ProfileHeader> peek_at_profile(const std::string& path);

}  // namespace rankcast
