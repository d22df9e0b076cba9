#include <gmock/gmock.h>
#include <zlib.h>
#include <zstd.h>

#include <cmath>

#include "base/io/input_file.h"
#include "base/io/json_writer.h"
#include "base/io/output_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace rankcast {
namespace {

using namespace std::string_view_literals;
using test::error_of;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  std::string gzipped(const std::string& text) {
    gzFile file = gzopen(folder.path("made.gz").c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    std::ifstream stored(folder.path("made.gz"), std::ios::binary);
    return {std::istreambuf_iterator<char>(stored), {}};
  }

  static std::string zstd_packed(const std::string& text) {
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
    return packed;
  }

  [[nodiscard]] auto file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  test::ScratchFolder folder;
  const std::string long_text = std::string(100'000, 'a') + "end";
};

TEST_F(Files, CompressionIsToldFromContent) {
  for (const std::string& packed : {gzipped(long_text), zstd_packed(long_text), long_text}) {
    const std::string content = read_file(folder.write("twice", packed + packed));
    EXPECT_EQ(content, long_text + long_text);
    EXPECT_GE(content.capacity(), content.size() + input_padding);
  }
}

TEST_F(Files, CutStreamsAreRefused) {
  for (const std::string& packed : {gzipped(long_text), zstd_packed(long_text)}) {
    const std::string path = folder.write("cut", packed.substr(0, packed.size() - 3));
    EXPECT_THAT(error_of([&] { read_file(path); }), HasSubstr("cut short"));
  }
}

TEST_F(Files, TheLimitHoldsBeforeAndAfterDecompression) {
  std::string content;
  for (const std::string& packed : {gzipped(long_text), zstd_packed(long_text), long_text}) {
    const std::string path = folder.write("large", packed);
    read_file(path, content, long_text.size());
    EXPECT_EQ(content, long_text);
    EXPECT_THAT(error_of([&] { read_file(path, content, long_text.size() - 1); }),
                HasSubstr("limit"));
  }
  EXPECT_THAT(error_of([&] { read_file("/dev/zero", content, 10'000); }), HasSubstr("limit"));
}

TEST_F(Files, UnreadablePathsAreNamed) {
  EXPECT_THAT(error_of([&] { read_file(folder.path("absent")); }),
              HasSubstr("absent: cannot read"));
  EXPECT_THAT(error_of([&] { read_file(folder.path()); }), HasSubstr("inside that folder"));
}

TEST_F(Files, TextReadsTheSameHoweverItWasSaved) {
  for (const std::string_view saved :
       {"\xef\xbb\xbfxy\r\né"sv, "xy\ré"sv, "\xff\xfex\0y\0\r\0\n\0\xe9\0"sv,
        "\xfe\xff\0x\0y\0\n\0\xe9"sv}) {
    EXPECT_EQ(read_text_file(folder.write("text", saved)), "xy\né");
  }
  EXPECT_EQ(read_text_file(folder.write("pair", "\xff\xfe\x3d\xd8\x00\xde"sv)), "\U0001F600");
  EXPECT_THAT(error_of([&] { read_text_file(folder.write("half", "\xff\xfe\x3d\xd8"sv)); }),
              HasSubstr("half a character"));
  EXPECT_EQ(place_in_text("f", "ab\ncd", 4), "f:2:2");
}

TEST_F(Files, OutputAppearsWholeOrNotAtAll) {
  const std::string path = folder.write("result", "old");
  const std::string large(3 << 20, 'x');
  {
    OutputFile abandoned(path);
    abandoned.write(large);
  }
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(file_count(), 1);
  write_file(path, large);
  EXPECT_EQ(read_file(path), large);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, OutputGoesThroughALink) {
  const std::string target = folder.write("target", "old");
  std::filesystem::create_symlink(target, folder.path("link"));
  write_file(folder.path("link"), "new");
  EXPECT_EQ(read_file(target), "new");
}

TEST_F(Files, AnUnwritablePathIsRefusedOnOpening) {
  EXPECT_THAT(error_of([&] { OutputFile(folder.path("no/file")); }),
              HasSubstr("create its folder"));
  EXPECT_THAT(error_of([&] { OutputFile(folder.path()); }), HasSubstr("inside that folder"));
}

TEST(JsonWriter, IndentsOuterLevelsOnly) {
  std::string out;
  JsonWriter json(out, 1);
  json.begin_object().key("a").begin_array().nanoseconds(picoseconds(1050)).number(1e6);
  json.number(NAN).nanoseconds(picoseconds(-2000)).end_array().key("b").boolean(true).end_object();
  EXPECT_EQ(out, "{\n  \"a\": [1.05, 1000000, null, -2],\n  \"b\": true\n}");
}

TEST(JsonWriter, TextStaysText) {
  std::string out;
  append_json_string(out, "</script>\"\\\n\x01é\xff\xc0\x80");
  EXPECT_EQ(out, "\"\\u003c/script>\\\"\\\\\\n\\u0001é\uFFFD\uFFFD\"");
}

}  // namespace
}  // namespace rankcast
