#include "workload/trace_builder.h"

#include <gmock/gmock.h>

#include <numeric>

#include "base/random.h"
#include "support/errors.h"
#include "support/print.h"

namespace rankcast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Ids = std::vector<std::uint64_t>;

RankTrace two_node_rank(TraceBuilder& builder, Time time, double flops, GroupId group,
                        Bytes bytes) {
  builder.add({.id = 9, .kind = NodeKind::collective, .bytes = bytes},
              {.data_deps = Ids{4}, .group = group});
  builder.add({.id = 4, .recorded = time, .flops = flops}, {});
  return builder.finish("w.et");
}

TEST(TraceBuilder, RanksThatDifferInGroupsTimesAndFlopsShareAProgram) {
  TraceBuilder builder;
  const RankTrace first = two_node_rank(builder, Time(5), 10, GroupId(0), Bytes(8));
  const RankTrace second = two_node_rank(builder, Time(6), 11, GroupId(3), Bytes(8));
  const RankTrace other_size = two_node_rank(builder, Time(5), 10, GroupId(0), Bytes(9));
  EXPECT_EQ(first.program, second.program);
  EXPECT_NE(first.program, other_size.program);
  EXPECT_EQ(first.recorded, nullptr);
  EXPECT_EQ(first.recorded_of(0), Time(5));
  EXPECT_EQ(second.recorded_of(0), Time(6));
  EXPECT_EQ(second.recorded_of(1), no_time);
  EXPECT_EQ(second.flops_of(0), 11);
  EXPECT_EQ(second.flops_of(1), std::nullopt);
  EXPECT_THAT(second.groups, ElementsAre(GroupId(3)));
}

TEST(TraceBuilder, TheOrderOfNodesDoesNotMatter) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const std::uint64_t spacing = Ids{1, 3, std::uint64_t{1} << 50}[seed % 3];
    std::vector<std::uint32_t> order(30);
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    TraceBuilder builder;
    for (const std::uint32_t i : order) {
      builder.add({.id = i * spacing, .name = std::to_string(i)},
                  {.data_deps = i == 0 ? Ids() : Ids{i / 2 * spacing, i / 2 * spacing}});
    }
    const RankTrace trace = builder.finish("w.et");
    for (std::uint32_t i = 1; i < order.size(); ++i) {
      EXPECT_EQ(trace.program->nodes[i].name, std::to_string(i));
      EXPECT_THAT(std::vector(trace.program->dependencies_of(i).begin(),
                              trace.program->dependencies_of(i).end()),
                  ElementsAre(i / 2));
    }
  }
}

TEST(TraceBuilder, AnIdBesideConsecutiveOnesIsAbsent) {
  for (const std::uint64_t absent : {4, 7}) {
    TraceBuilder builder;
    builder.expect_one_rank();
    builder.add({.id = 5}, {});
    builder.add({.id = 6}, {.data_deps = Ids{5, absent}});
    EXPECT_THAT(test::error_of([&] { builder.finish("w.et"); }),
                HasSubstr("depends on " + std::to_string(absent)));
  }
}

TEST(TraceBuilder, TheNextNodeKeepsNothingOfThePreviousRank) {
  TraceBuilder builder;
  for (int rank = 0; rank < 2; ++rank) {
    builder.add({.id = 1, .name = "old", .stream = 7}, {});
    builder.finish("");
  }
  Node& node = builder.next_node();
  node.id = 2;
  builder.add(node, {});
  const RankTrace trace = builder.finish("");
  ASSERT_EQ(trace.program->nodes.size(), 1);
  EXPECT_EQ(trace.program->nodes[0].id, 2);
  EXPECT_EQ(trace.program->nodes[0].name, "");
  EXPECT_EQ(trace.program->nodes[0].stream, std::nullopt);
}

TEST(TraceBuilder, OnlyLaunchOrderOpposesTheIds) {
  TraceBuilder builder;
  builder.add({.id = 1, .stream = 7, .launch_order = 1}, {});
  builder.add({.id = 2, .stream = 7}, {.data_deps = Ids{1}});
  EXPECT_THAT(test::error_of([&] { builder.finish("w.et"); }),
              HasSubstr("node 1 follows node 2 on stream 7"));
}

TEST(TraceBuilder, RepeatingANodeEqualsAddingItAgain) {
  struct Record {
    Node node;
    Ids waits_for;
    Rank peer;
  };
  Random random(7);
  const auto draw = [&](std::uint64_t id) {
    return Record{{.id = id,
                   .kind = random.chance(0.5) ? NodeKind::send : NodeKind::compute,
                   .recorded = Time(random.between(1, 3))},
                  id > 0 && random.chance(0.1) ? Ids{0} : Ids(),
                  Rank(random.below(2))};
  };
  TraceBuilder plain;
  TraceBuilder repeating;
  std::vector<Record> records{draw(0), draw(1), draw(2)};
  int repeats = 0;
  for (int rank = 0; rank < 300; ++rank) {
    for (Record& record : records) {
      const bool changes = random.chance(0.2);
      record = changes ? draw(record.node.id) : record;
      const NodeLinks links{.data_deps = record.waits_for, .peer = record.peer};
      plain.add(record.node, links);
      if (!changes && repeating.repeat()) {
        ++repeats;
      } else {
        repeating.add(record.node, links);
      }
    }
    const RankTrace expected = plain.finish("");
    const RankTrace actual = repeating.finish("");
    ASSERT_EQ(actual.peers, expected.peers);
    ASSERT_EQ(actual.program->first_dependency, expected.program->first_dependency);
    for (std::uint32_t i = 0; i < records.size(); ++i) {
      ASSERT_EQ(actual.recorded_of(i), records[i].node.recorded);
      ASSERT_EQ(actual.program->nodes[i].kind, records[i].node.kind);
    }
  }
  EXPECT_GT(repeats, 300);
}

TEST(TraceBuilder, LaunchOrderCanCloseACycle) {
  const auto build = [](std::int64_t order_of_first, bool first_on_cpu) {
    TraceBuilder builder;
    builder.add({.id = 1, .on_cpu = first_on_cpu, .stream = 7, .launch_order = order_of_first},
                {.data_deps = Ids{2}});
    builder.add({.id = 2, .stream = 7}, {});
    return test::error_of([&] { builder.finish("w.et"); });
  };
  EXPECT_THAT(build(0, false),
              HasSubstr("node 1 depends on node 2\n  node 2 follows node 1 on stream 7"));
  EXPECT_EQ(build(1, false), "no error");
  EXPECT_EQ(build(0, true), "no error");
}

}  // namespace
}  // namespace rankcast
