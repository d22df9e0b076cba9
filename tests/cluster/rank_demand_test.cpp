#include "cluster/rank_demand.h"

#include <gtest/gtest.h>

namespace rankcast {
namespace {

std::uint32_t ranks_on_node(std::uint32_t gpus, std::uint32_t ranks,
                            const std::vector<std::uint32_t>& tight,
                            const std::vector<std::uint32_t>& loose) {
  RankDemand demand(ranks);
  demand.tight_runs = tight;
  demand.loose_runs = loose;
  return demand.ranks_on_node(gpus);
}

TEST(RankDemand, TightRunsStayWholeAtAnyCost) {
  EXPECT_EQ(ranks_on_node(72, 1152, {64}, {1152}), 64);
  EXPECT_EQ(ranks_on_node(72, 480, {4, 48}, {}), 48);
  EXPECT_EQ(ranks_on_node(8, 24, {6}, {24}), 6);
  // No node holds both of these whole, so the first wins.
  EXPECT_EQ(ranks_on_node(8, 35, {5, 7}, {}), 5);
}

TEST(RankDemand, OtherRunsIdleLessThanAnEighth) {
  EXPECT_EQ(ranks_on_node(72, 1024, {8}, {128}), 64);
  EXPECT_EQ(ranks_on_node(72, 1024, {128}, {}), 64);
  EXPECT_EQ(ranks_on_node(72, 576, {8}, {576}), 72);
  EXPECT_EQ(ranks_on_node(8, 24, {}, {3, 24}), 8);
  EXPECT_EQ(ranks_on_node(8, 21, {}, {21}), 8);
}

TEST(RankDemand, NothingIsIdledWithoutNeed) {
  EXPECT_EQ(ranks_on_node(72, 64, {64}, {}), 72);
  EXPECT_EQ(ranks_on_node(72, 128, {}, {}), 72);
}

}  // namespace
}  // namespace rankcast
