#include "base/io/input_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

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

void append_utf8(std::string& out, char32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead = tail == 0 ? 0 : 0xff80U >> tail;
  out += static_cast<char>(lead | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
  }
}

std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t i) -> char32_t {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    return high << 8 | low;
  };
  std::string out;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t code = unit_at(i);
    if ((code & 0xfc00) == 0xd800 && i + 3 < bytes.size() && (unit_at(i + 2) & 0xfc00) == 0xdc00) {
      i += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit_at(i) & 0x3ff);
    }
    append_utf8(out, (code & 0x1f'f800) == 0xd800 ? 0xfffd : code);
  }
  return out;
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

void normalise_encoding(std::string& content) {
  // Without a byte-order mark, UTF-16 shows by the zero bytes of its first ASCII characters.
  const auto zero_at = [&](std::size_t i) {
    return content.size() >= 4 && content[i] == 0 && content[i + 2] == 0 && content[1 - i] != 0 &&
           content[3 - i] != 0;
  };
  if (content.starts_with("\xff\xfe") || zero_at(1)) {
    content = utf8_from_utf16(content, false);
  } else if (content.starts_with("\xfe\xff") || zero_at(0)) {
    content = utf8_from_utf16(content, true);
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
  normalise_encoding(content);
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
