#include "base/io/input_file.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <utf8.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "base/io/decompress.h"
#include "base/io/file_guard.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& path, int error) {
  refuse(path, "cannot read the file: " + std::generic_category().message(error),
         error == EISDIR ? "name a file inside that folder" : "check the path and its permissions");
}

[[noreturn]] void refuse_oversized(const std::string& path, std::size_t limit) {
  refuse(path, "the file is larger than the limit of " + format_size(Bytes(limit)),
         "check that it is the right file, or split it");
}

void read_stored_bytes(const std::string& path, std::string& content, std::size_t limit) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) {
    refuse_unreadable(path, errno);
  }
  if (S_ISDIR(status.st_mode)) {
    refuse_unreadable(path, EISDIR);
  }
  if (static_cast<std::size_t>(status.st_size) > limit) {
    refuse_oversized(path, limit);
  }
  std::setvbuf(file.get(), nullptr, _IONBF, 0);
  // Pipes report no size, so the buffer grows until a read falls short.
  std::size_t used = 0;
  content.resize(static_cast<std::size_t>(status.st_size) + input_padding);
  while (true) {
    used += std::fread(content.data() + used, 1, content.size() - used, file.get());
    if (used > limit) {
      refuse_oversized(path, limit);
    }
    if (used < content.size()) {
      break;
    }
    content.resize(std::min(used * 2 + 4096, limit + 1));
  }
  if (std::ferror(file.get()) != 0) {
    refuse_unreadable(path, errno);
  }
  content.resize(used);
}

std::string utf8_from_utf16(std::string_view bytes, const std::string& path) {
  const std::size_t high = bytes.starts_with('\xfe') ? 0 : 1;
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<unsigned char>(bytes[2 * i + high]) << 8 |
               static_cast<unsigned char>(bytes[2 * i + 1 - high]);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    refuse(path, "the file starts as UTF-16, but holds half a character", "save it as UTF-8");
  }
}

void reserve_padding(std::string& content) { content.reserve(content.size() + input_padding); }

}  // namespace

void read_file(const std::string& path, std::string& content, std::size_t limit) {
  note_input(path);
  read_stored_bytes(path, content, limit);
  decompress_if_needed(path, content, limit);
  reserve_padding(content);
}

std::string read_file(const std::string& path) {
  std::string content;
  read_file(path, content);
  return content;
}

std::string read_file_start(const std::string& path, std::size_t size) {
  const auto close = [](gzFile file) { gzclose(file); };
  const std::unique_ptr<gzFile_s, decltype(close)> file(gzopen(path.c_str(), "rbe"), close);
  std::string start(size, '\0');
  const int count = file ? gzread(file.get(), start.data(), static_cast<unsigned>(size)) : -1;
  start.resize(static_cast<std::size_t>(std::max(count, 0)));
  // zlib passes zstd and UTF-16 through, and neither starts with ASCII alone.
  const bool is_plain = count > 1 && static_cast<unsigned char>(start[1]) < 0x80;
  return is_plain ? start : read_text_file(path);
}

void normalise_encoding(std::string& content, const std::string& path) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    content = utf8_from_utf16(content, path);
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  std::size_t marks = 0;
  while (std::string_view(content).substr(marks).starts_with(mark)) {
    marks += mark.size();
  }
  content.erase(0, marks);
  reserve_padding(content);
}

std::string read_text_file(const std::string& path, std::size_t limit) {
  std::string content;
  read_file(path, content, limit);
  normalise_encoding(content, path);
  std::size_t kept = std::min(content.find('\r'), content.size());
  for (std::size_t i = kept; i < content.size(); ++i) {
    if (content[i] != '\r') {
      content[kept++] = content[i];
    } else if (content[i + 1] != '\n') {
      content[kept++] = '\n';
    }
  }
  content.resize(kept);
  return content;
}

std::string place_in_text(const std::string& path, std::string_view content, std::size_t offset) {
  const std::string_view before = content.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}:{}", path, std::count(before.begin(), before.end(), '\n') + 1,
                     before.size() - line_start + 1);
}

}  // namespace rankcast
