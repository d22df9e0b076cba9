// How a report keeps a large run small.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "results/report/rank_groups.h"
#include "results/report/recording.h"
#include "support/print.h"

namespace rankcast::report {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::shared_ptr<const Program> program_of_size(std::size_t nodes) {
  return std::make_shared<const Program>(Program{.nodes = std::vector<Node>(nodes)});
}

TEST(Recording, MergesShortNeighboursAndLosesNoTime) {
  Recording recording;
  for (std::int64_t i = 0; i < 8; ++i) {
    const Time start = nanoseconds(400 * i);
    recording.add(
        {.rank = Rank(0), .reached = start, .start = start, .end = start + nanoseconds(400)});
  }
  std::string text;
  JsonWriter json(text, 0);
  json.begin_object();
  const Rank rank(0);
  EXPECT_EQ(recording.write(json, {&rank, 1}, 8), Time());
  text.clear();
  EXPECT_EQ(recording.write(json, {&rank, 1}, 2), microseconds(2));
  EXPECT_THAT(text, HasSubstr("[0,1600000,0,0,0,0,4,0,1600000,0,0,0,0,4]"));
}

TEST(RankGroups, SamplesEveryProgramFirst) {
  const auto common = program_of_size(10);
  std::vector<RankProgram> rank_programs(100);
  for (std::uint32_t rank = 0; rank < 100; ++rank) {
    rank_programs[rank] = {.rank = Rank(rank),
                           .program = rank == 77 ? program_of_size(10) : common};
  }
  std::vector<bool> chosen;
  EXPECT_TRUE(sample_ranks(rank_programs, 100, 35, chosen));
  EXPECT_EQ(std::ranges::count(chosen, true), 3);
  EXPECT_TRUE(chosen[0] && chosen[77]);
  EXPECT_FALSE(sample_ranks(rank_programs, 100, 35, chosen));
}

TEST(RankGroups, WidensItsToleranceUntilTheGroupsFit) {
  Accounting accounting(4);
  std::vector<Rank> ranks;
  for (const std::int64_t finish : {1000, 500, 985, 502}) {
    const NodeEvent event{.time = Time(finish), .rank = ranks.emplace_back(ranks.size())};
    accounting.on_nodes({&event, 1});
  }
  const LikeRanks like = group_like_ranks(ranks, accounting, {}, 2);
  EXPECT_THAT(like.groups,
              ElementsAre(ElementsAre(Rank(0), Rank(2)), ElementsAre(Rank(1), Rank(3))));
  EXPECT_EQ(like.tolerance, 0.02);
}

}  // namespace
}  // namespace rankcast::report
