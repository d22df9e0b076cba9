#include "base/text.h"

#include <gmock/gmock.h>

#include <array>

#include "base/collective.h"
#include "base/table.h"
#include "support/print.h"

namespace rankcast {
namespace {

TEST(Text, NumbersMustFillTheText) {
  EXPECT_EQ(to_integer("010"), 10);
  EXPECT_EQ(to_integer("+7"), 7);
  EXPECT_EQ(to_integer("1e3"), 1000);
  EXPECT_EQ(to_integer("9007199254740993"), 9'007'199'254'740'993);
  for (const char* bad : {"", "x1", "1x", "1.5", "+-1", "0x10", "9223372036854775808", "nan"}) {
    EXPECT_EQ(to_integer(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(to_number("-2.5e-1"), -0.25);
  EXPECT_EQ(to_number("inf"), std::nullopt);
}

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(split("a,,b,", ','), testing::ElementsAre("a", "", "b", ""));
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
}

TEST(Text, SuggestsTheNearestNameOrAll) {
  constexpr std::array<std::string_view, 3> known{"bandwidth", "latency", "npus_count"};
  EXPECT_EQ(suggest_name("bandwdith", known), "did you mean 'bandwidth'?");
  EXPECT_EQ(suggest_name("NPUs", known), "did you mean 'npus_count'?");
  EXPECT_EQ(suggest_name("colour", known), "use one of bandwidth, latency, npus_count");
}

TEST(Text, QuotesAreShortAndPrintable) {
  EXPECT_EQ(quote("a\n\x1b"), "'a\\n\\x1b'");
  EXPECT_EQ(quote(std::string(79, 'x') + "é"), "'" + std::string(79, 'x') + "...'");
}

TEST(Text, CountsHaveSeparatorsAndPlurals) {
  EXPECT_EQ(counted(1, "rank"), "1 rank");
  EXPECT_EQ(counted(131072, "GPU"), "131,072 GPUs");
  EXPECT_EQ(counted(2, "switch"), "2 switches");
  EXPECT_EQ(counted(0, "dependency"), "0 dependencies");
  EXPECT_EQ(counted(-123456, ""), "-123,456");
}

TEST(Table, AlignsByCharacters) {
  EXPECT_EQ(Table("lr").add({"é", "1"}).add({"a\nb", "100"}).text(" "), " é      1\n a b  100\n");
}

TEST(Collective, UsualSpellings) {
  for (const char* name : {"all_reduce", "AllReduce", "ALL-REDUCE", "all_reduce_perf"}) {
    EXPECT_EQ(parse_collective(name), Collective::all_reduce) << name;
  }
  EXPECT_EQ(parse_collective("all_to_all"), Collective::alltoall);
  EXPECT_EQ(parse_collective("allreduces"), std::nullopt);
}

TEST(Collective, SizesAndBusFactorsFollowNcclTests) {
  EXPECT_EQ(whole_buffer(Collective::all_gather, Bytes(10), 4), Bytes(40));
  EXPECT_EQ(whole_buffer(Collective::reduce_scatter, Bytes(40), 4), Bytes(40));
  EXPECT_EQ(bus_factor(Collective::all_reduce, 4), 1.5);
  EXPECT_EQ(bus_factor(Collective::alltoall, 4), 0.75);
  EXPECT_EQ(bus_factor(Collective::broadcast, 4), 1);
}

}  // namespace
}  // namespace rankcast
