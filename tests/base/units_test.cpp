#include <gmock/gmock.h>

#include "base/unit_text.h"
#include "support/errors.h"
#include "support/print.h"

namespace rankcast {
namespace {

using test::error_of;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Units, TransferTimeRoundsUpAndSaturates) {
  EXPECT_EQ(transfer_time(Bytes(1), gigabytes_per_second(3)), picoseconds(334));
  EXPECT_EQ(transfer_time(Bytes::max(), Rate(1)), time_limit);
  EXPECT_EQ(transfer_time(gibibytes(1), Rate::max()), Time());
}

TEST(UnitText, Times) {
  EXPECT_EQ(parse_time("1.5 us", ""), nanoseconds(1500));
  EXPECT_EQ(parse_time("500NS", ""), nanoseconds(500));
  EXPECT_EQ(parse_time("2µs", ""), microseconds(2));
  EXPECT_EQ(parse_time("1e-3 sec", ""), milliseconds(1));
  EXPECT_EQ(parse_time("0", ""), Time());
  EXPECT_THAT(error_of([] { parse_time("500", "f:1"); }), StartsWith("f:1: '500' has no unit"));
  EXPECT_THAT(error_of([] { parse_time("-1ns", ""); }), HasSubstr("negative"));
  EXPECT_THAT(error_of([] { parse_time("1e9s", ""); }), HasSubstr("too large"));
}

TEST(UnitText, RatesTellBitsFromBytes) {
  for (const char* text : {"50GB/s", "50 GBps", "400Gb/s", "400gbps", "400 Gbit/s", "0.4Tbps"}) {
    EXPECT_EQ(parse_rate(text, ""), gigabytes_per_second(50)) << text;
  }
  EXPECT_EQ(parse_rate("1GiB/s", ""), Rate(1 << 30));
  EXPECT_THAT(error_of([] { parse_rate("50gb/s", ""); }), HasSubstr("bits or bytes"));
  for (const char* bad : {"50", "0GB/s", "50GB", "fast", "50 XB/s", "1,5GB/s"}) {
    EXPECT_THAT(error_of([&] { parse_rate(bad, ""); }), HasSubstr(bad));
  }
}

TEST(UnitText, Sizes) {
  EXPECT_EQ(parse_size("64K", ""), Bytes(65536));
  EXPECT_EQ(parse_size("1.5m", ""), kibibytes(1536));
  EXPECT_EQ(parse_size("1 GiB", ""), gibibytes(1));
  EXPECT_EQ(parse_size("80GB", ""), Bytes(80'000'000'000));
  EXPECT_EQ(parse_size("9007199254740993", ""), Bytes(9'007'199'254'740'993));
  EXPECT_EQ(parse_size("1mb", ""), Bytes(1'000'000));
  EXPECT_EQ(parse_size("1mib", ""), mebibytes(1));
  EXPECT_EQ(parse_size("2 Mbytes", ""), Bytes(2'000'000));
  for (const char* bad : {"1Mb", "8 Gib", "1Mbit", "1.5", "-1", "1X", "99999999P", ""}) {
    EXPECT_THAT(error_of([&] { parse_size(bad, "-b"); }), StartsWith("-b: ")) << bad;
  }
}

TEST(UnitText, FormatsFourDigits) {
  EXPECT_EQ(format_time(nanoseconds(139'380)), "139.4 us");
  EXPECT_EQ(format_time(nanoseconds(999'970)), "1 ms");
  EXPECT_EQ(format_time(milliseconds(20'000'000)), "20000 s");
  EXPECT_EQ(format_size(kibibytes(1536)), "1.5 MiB");
  EXPECT_EQ(format_rate(gigabytes_per_second(450)), "450 GB/s");
}

}  // namespace
}  // namespace rankcast
