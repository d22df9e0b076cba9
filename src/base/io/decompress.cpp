#include "base/io/decompress.h"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b\x08";
constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";
/// zlib counts bytes in 32 bits.
constexpr std::size_t largest_block = std::size_t{1} << 30;

/// The growing output of a decompressor.
class Expansion {
 public:
  Expansion(std::string path, std::size_t stored, std::size_t limit)
      : path_(std::move(path)), first_size_(stored * 4 + 4096), limit_(limit) {}

  std::span<char> space() {
    if (used_ == bytes_.size()) {
      bytes_.resize(std::min(std::max(used_ * 2, first_size_), limit_ + 1));
    }
    return {bytes_.data() + used_, std::min(bytes_.size() - used_, largest_block)};
  }

  void add(std::size_t count) {
    used_ += count;
    if (used_ > limit_) {
      refuse(path_, "the file expands to more than the limit of " + format_size(Bytes(limit_)),
             "check that it is the right file, or split it");
    }
  }

  std::string take() {
    bytes_.resize(used_);
    return std::move(bytes_);
  }

  [[noreturn]] void damaged(std::string_view format, std::size_t byte, std::string_view why) const {
    refuse(fmt::format("{}: byte {}", path_, byte),
           fmt::format("the {} data cannot be read: {}", format, why),
           "copy or compress the file again");
  }

 private:
  std::string path_;
  std::size_t first_size_;
  std::size_t limit_;
  std::string bytes_;
  std::size_t used_ = 0;
};

void expand_gzip(std::string_view stored, Expansion& out) {
  z_stream stream{};
  constexpr int gzip_window = 15 + 16;
  if (inflateInit2(&stream, gzip_window) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> release(&stream, inflateEnd);
  std::size_t read = 0;
  while (true) {
    const std::span<char> space = out.space();
    const std::size_t offered = std::min(stored.size() - read, largest_block);
    stream.next_in = reinterpret_cast<const Bytef*>(stored.data() + read);
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(space.data());
    stream.avail_out = static_cast<uInt>(space.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    read += offered - stream.avail_in;
    out.add(space.size() - stream.avail_out);
    if (status == Z_STREAM_END) {
      // Further members may follow, as after `cat a.gz b.gz`, or padding.
      if (stored.find_first_not_of('\0', read) == std::string_view::npos) {
        return;
      }
      inflateReset(&stream);
    } else if (status != Z_OK) {
      out.damaged("gzip", read, stream.msg != nullptr ? stream.msg : "the file is cut short");
    }
  }
}

void expand_zstd(std::string_view stored, Expansion& out) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  // Admits files that were written with --long.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31);
  ZSTD_inBuffer input{stored.data(), stored.size(), 0};
  while (true) {
    const std::span<char> space = out.space();
    ZSTD_outBuffer output{space.data(), space.size(), 0};
    const std::size_t pending = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) {
      out.damaged("zstd", input.pos, ZSTD_getErrorName(pending));
    }
    out.add(output.pos);
    if (input.pos == input.size && pending == 0) {
      return;
    }
    if (input.pos == input.size && output.pos < output.size) {
      out.damaged("zstd", input.pos, "the file is cut short");
    }
  }
}

}  // namespace

void decompress_if_needed(const std::string& path, std::string& content, std::size_t limit) {
  const bool gzip = content.starts_with(gzip_magic);
  if (!gzip && !content.starts_with(zstd_magic)) {
    return;
  }
  Expansion out(path, content.size(), limit);
  (gzip ? expand_gzip : expand_zstd)(content, out);
  content = out.take();
}

}  // namespace rankcast
