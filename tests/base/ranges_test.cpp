#include "base/ranges.h"

#include <gtest/gtest.h>

#include <vector>

namespace rankcast {
namespace {

TEST(Ranges, JoinsNeighboursAndCountsWhatItLeavesOut) {
  const std::vector<std::uint32_t> numbers{0, 1, 2, 3, 8, 10, 11, 20};
  EXPECT_EQ(format_ranges(numbers), "0-3, 8, 10-11, 20");
  EXPECT_EQ(named_ranges("rank", numbers, 2), "ranks 0-3, 8 and 3 more");
  EXPECT_EQ(named_ranges("rank", std::vector{Rank(5)}), "rank 5");
}

TEST(Ranges, ReadsEndsAndAStep) {
  const NumberRange range = parse_range(" 8 - 56:8").value();
  EXPECT_EQ((std::vector{range.first, range.last, range.step}),
            (std::vector<std::int64_t>{8, 56, 8}));
  EXPECT_EQ(parse_range("3").value().last, 3);
  for (const char* bad : {"", "-1", "4-2", "0-4:0", "a"}) {
    EXPECT_FALSE(parse_range(bad)) << bad;
  }
}

}  // namespace
}  // namespace rankcast
