#pragma once

#include <cstddef>
#include <string>

namespace rankcast {

/// Expands `content` in place if its first bytes say gzip or zstd. Refuses a damaged stream, and
/// one that expands past `limit` bytes.
void decompress_if_needed(const std::string& path, std::string& content, std::size_t limit);

}  // namespace rankcast
