#include "plan/expr.h"

#include <gtest/gtest.h>

#include <array>

#include "base/error.h"

namespace rankcast::plan {
namespace {

TEST(Expr, DivisionRoundsDownAndRemaindersAreNeverNegative) {
  const Expr me = Expr::member();
  EXPECT_EQ(((me - 7) / 3).evaluate({0, {}}), -3);
  EXPECT_EQ(((me - 7) % 3).evaluate({0, {}}), 2);
  EXPECT_EQ(((me - 7) % 3).evaluate({10, {}}), 0);
}

TEST(Expr, KnowsWhichLoopsItUses) {
  const auto table = std::make_shared<const std::vector<std::int32_t>>(std::vector{4, 9, 2});
  const Expr value = (Expr::lookup(table, Expr::loop_index(1)) ^ (1 << Expr::member())) & 14;
  const std::array<std::int64_t, 2> indices{0, 1};
  EXPECT_EQ(value.evaluate({2, indices}), 12);
  EXPECT_FALSE(value.uses_loop(0));
  EXPECT_TRUE(value.uses_loop(1));
  EXPECT_TRUE(minimum(Expr(3) * 4, 5).is_constant());
}

TEST(Expr, RefusesWhatHasNoValue) {
  const auto table = std::make_shared<const std::vector<std::int32_t>>(1);
  for (const Expr& value : {1 / Expr::member(), Expr::loop_index(), Expr::lookup(table, 1)}) {
    EXPECT_THROW(static_cast<void>(value.evaluate({})), Error);
  }
}

}  // namespace
}  // namespace rankcast::plan
