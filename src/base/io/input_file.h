#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rankcast {

/// Spare capacity behind what the readers below return, which simdjson may read into.
inline constexpr std::size_t input_padding = 64;
/// A file that is larger than this, as stored or when decompressed, is refused.
inline constexpr std::size_t input_limit = (std::size_t{4} << 30) - 1;

/// Replaces `content` with the file's bytes, decompressed if they are gzip or zstd. The file is
/// closed on return. Passing the same string for many files saves allocations.
void read_file(const std::string& path, std::string& content, std::size_t limit = input_limit);
std::string read_file(const std::string& path);

/// At least the first `size` bytes that read_file would give, to tell what a large file is.
std::string read_file_start(const std::string& path, std::size_t size);

/// Leaves UTF-8 with no byte-order mark. Only such a mark makes a text UTF-16.
void normalise_encoding(std::string& content, const std::string& path);
/// read_file and normalise_encoding, with every line ending turned into "\n".
std::string read_text_file(const std::string& path, std::size_t limit = input_limit);

/// "path:line:column" for a byte offset into `content`.
std::string place_in_text(const std::string& path, std::string_view content, std::size_t offset);

}  // namespace rankcast
