#include "results/analysis/time_by_level.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "support/print.h"

namespace rankcast {
namespace {

class NoRun final : public SweptRun {
 public:
  [[nodiscard]] Time finish() const override { return {}; }
  SweptNode node(RankNode /*which*/) override { return {}; }
  [[nodiscard]] std::span<const LinkId> links_to_peer(Rank, std::uint32_t) const override {
    return {};
  }
  [[nodiscard]] std::vector<RankNode> last_nodes() const override { return {}; }
  Time causes_of(RankNode /*which*/, std::vector<RankNode>& /*causes*/) override { return {}; }
};

/// The longer that rows stray from the order of time, the more sorting they need.
TEST(TimeByLevel, EqualsACountOfEachPicosecondInAnyOrderOfRows) {
  constexpr std::size_t rows = 400;
  constexpr std::uint32_t levels = 5;
  constexpr std::int64_t finish = 5000;
  Random random(1);
  for (const std::size_t columns : {1, 4, 8}) {
    for (const std::int64_t stray : {0, 20, 3000}) {
      std::vector<NodeLevels> levels_of(rows);
      std::vector<Time> reached;
      std::vector<Time> start;
      std::vector<Time> end;
      std::vector<std::uint32_t> highest(finish * columns);
      for (std::size_t row = 0; row < rows; ++row) {
        levels_of[row] = {static_cast<std::uint32_t>(random.below(3)),
                          static_cast<std::uint32_t>(2 * random.below(3))};
        for (std::size_t column = 0; column < columns; ++column) {
          reached.emplace_back(4 * row + random.between(0, stray));
          start.push_back(reached.back() + Time(random.between(0, 2)));
          end.push_back(start.back() + Time(random.between(0, 4)));
          for (Time time = reached.back(); time < end.back(); time += Time(1)) {
            std::uint32_t& level = highest[time.count() * columns + column];
            level = std::max(level,
                             time < start.back() ? levels_of[row].reached : levels_of[row].started);
          }
        }
      }
      std::vector<Time> expected(levels * columns);
      for (std::size_t at = 0; at < highest.size(); ++at) {
        expected[highest[at] * columns + at % columns] += Time(1);
      }
      const std::vector<Time> finishes(columns, Time(finish));
      const NoRun run;
      const SweptRows program;
      std::vector<Time> scratch;
      EXPECT_EQ(LevelRows(levels_of, levels)
                    .time_by_level({run, program, {}, columns, 1, reached, start, end, finishes},
                                   scratch),
                expected)
          << columns << " columns, " << stray << " astray";
    }
  }
}

}  // namespace
}  // namespace rankcast
