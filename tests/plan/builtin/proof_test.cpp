#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <set>

#include "base/random.h"
#include "cluster/load/load_cluster.h"
#include "plan/builtin/groups.h"
#include "plan/builtin/plan_spec.h"
#include "plan/builtin/selector.h"
#include "plan/verify.h"

namespace rankcast::collectives {
namespace {

using enum Collective;
using enum Method;

constexpr std::array all_collectives{all_reduce, all_gather, reduce_scatter, alltoall, broadcast,
                                     reduce,     gather,     scatter,        sendrecv, barrier};
constexpr std::array all_methods{ring, multi_ring, direct,   halving_doubling,
                                 tree, bruck,      pairwise, in_switch};

testing::AssertionResult is_proved(const plan::Plan& plan) {
  const auto verdict = plan::verify(plan);
  if (verdict.correct() && !verdict.hang) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << fmt::format("{} {} on {} with root {}: {}", plan.name, name_of(plan.collective),
                        plan.members, plan.root, verdict.describe());
}

TEST(Proof, EveryFlatAlgorithmOnEveryCount) {
  for (const std::uint32_t count :
       {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 16, 17, 23, 31, 32, 37}) {
    const auto layout = layout_of(make_switch(std::max(count, 2U)), test::rank_range(count));
    for (const auto collective : all_collectives) {
      for (const auto method : all_methods) {
        if (!implements(method, collective)) {
          continue;
        }
        const std::uint32_t window =
            method == pairwise || method == halving_doubling ? count % 4 : 0;
        const auto plan = build_plan(layout, {.collective = collective,
                                              .root = has_root(collective) ? 5 % count : 0,
                                              .levels = {{method, window, 1 + count % 3}}});
        ASSERT_TRUE(is_proved(plan));
        EXPECT_TRUE(plan.in_place || collective == alltoall);
      }
    }
  }
}

TEST(Proof, TreesOnEveryCountToOneHundred) {
  const Cluster cluster = make_switch(100);
  for (std::uint32_t count = 2; count <= 100; ++count) {
    const auto layout = layout_of(cluster, test::rank_range(count));
    ASSERT_TRUE(is_proved(build_plan(layout, {.levels = {{tree}}})));
    ASSERT_TRUE(is_proved(build_plan(layout, {gather, count / 3, {{halving_doubling}}})));
  }
}

TEST(Proof, InSwitchOnManyMembers) {
  const auto layout = layout_of(make_switch(75), test::rank_range(75));
  EXPECT_TRUE(is_proved(build_plan(layout, {.levels = {{in_switch}}})));
}

PlanSpec random_hierarchy(Random& random, const GroupLayout& layout) {
  PlanSpec spec{.collective = all_collectives[random.below(all_collectives.size())], .levels = {}};
  spec.collective = spec.collective == sendrecv ? all_reduce : spec.collective;
  spec.root = has_root(spec.collective) ? random.below(layout.members) : 0;
  while (spec.levels.size() < layout.dimensions.size()) {
    if (const auto method = all_methods[random.below(all_methods.size())];
        implements(method, spec.collective)) {
      spec.levels.push_back({method, 0, static_cast<std::uint32_t>(random.between(1, 2))});
      spec.levels.back().is_shuffled = method == bruck && random.chance(0.5);
    }
  }
  spec.scatter_between_levels = random.chance(0.75);
  spec.overlap = static_cast<Overlap>(random.below(3));
  spec.slices = spec.overlap == Overlap::none ? 1 : spec.levels.size();
  return spec;
}

TEST(Proof, RandomHierarchiesOnShuffledGroups) {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    std::vector<std::uint32_t> sizes(random.between(2, 3));
    for (auto& size : sizes) {
      size = random.between(2, sizes.size() == 2 ? 5 : 3);
    }
    const Cluster cluster = make_torus(sizes);
    auto members = test::rank_range(cluster.gpus.size());
    if (random.chance(0.5)) {
      random.shuffle(members);
    }
    const auto layout = layout_of(cluster, members);
    ASSERT_TRUE(is_proved(build_plan(layout, random_hierarchy(random, layout)))) << seed;
  }
}

TEST(Proof, WhateverIsSelectedForRandomSubgroups) {
  const std::array clusters{test::make_nodes(4, 4), make_torus({4, 3}), make_mesh({3, 2, 2}),
                            make_ring(9), make_full(7)};
  const auto names = algorithm_names();
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const Cluster& cluster = clusters[random.below(clusters.size())];
    auto members = test::rank_range(cluster.gpus.size());
    random.shuffle(members);
    members.resize(random.chance(0.5) ? members.size() : random.between(1, members.size()));
    Warnings warnings;
    const auto name = random.chance(0.3) ? "auto" : names[random.below(names.size())];
    Selector selector(cluster, {.algorithm = parse_algorithm(name, "test")}, warnings);
    const Request request{.collective = all_collectives[random.below(all_collectives.size())],
                          .whole_buffer = Bytes(std::int64_t{1} << random.below(21)) * 4,
                          .root = static_cast<std::uint32_t>(random.below(members.size())),
                          .in_place = random.chance(0.5)};
    const auto plan = selector.plan_for(members, request);
    ASSERT_TRUE(is_proved(*plan)) << seed;
    EXPECT_EQ(plan->collective, request.collective);
    EXPECT_EQ(plan->root, has_root(request.collective) ? request.root : 0);
    EXPECT_TRUE(plan->in_place || !*request.in_place);
  }
}

TEST(Proof, MergedRingsOnAnyNodes) {
  for (const std::uint32_t per_node : {2, 3, 4, 8}) {
    for (const std::uint32_t nodes : {2, 3, 5}) {
      auto members = test::rank_range(per_node * nodes);
      Random(nodes).shuffle(members);
      const auto layout = layout_of(test::make_nodes(per_node, nodes), members);
      for (const auto collective : {all_reduce, all_gather, reduce_scatter}) {
        ASSERT_TRUE(is_proved(build_plan(layout, {collective, 0, {{merged_rings}}})));
      }
    }
  }
}

TEST(Proof, TreesOnTheRailsOfUnequalNodes) {
  const Cluster cluster = test::make_nodes(4, 7);
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    auto members = test::rank_range(28);
    random.shuffle(members);
    members.resize(random.between(5, 27));
    const PlanSpec spec{all_reduce, 0, {{tree, 0, 2, {}, true}}};
    ASSERT_TRUE(is_proved(build_plan(layout_of(cluster, members), spec))) << seed;
  }
}

TEST(Proof, WhateverTheLibraryRunsOnThePresets) {
  constexpr std::array names{"nccl", "nccl:ring", "nccl:tree", "nccl:nvls,nvlstree", "nccl:pat"};
  std::set<std::string> proved;
  for (const char* spec : {"dgx-h100:nodes=3", "dgx-1:nodes=2", "mi300x:nodes=2"}) {
    Warnings warnings;
    const Cluster cluster = load_cluster({.spec = spec}, warnings);
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      Random random(seed);
      const std::uint32_t stride = 1U << random.below(4);
      const auto most = cluster.gpus.size() / stride;
      auto members =
          test::rank_range(random.chance(0.6) ? most : random.between(2, most), 0, stride);
      if (random.chance(0.5)) {
        random.shuffle(members);
      }
      Selector selector(cluster, {.algorithm = parse_algorithm(names[seed % names.size()], "")},
                        warnings);
      const auto plan = selector.plan_for(
          members,
          {.collective = random.chance(0.4) ? all_reduce
                                            : all_collectives[random.below(all_collectives.size())],
           .whole_buffer = Bytes(std::int64_t{1} << random.between(10, 26)),
           .root = static_cast<std::uint32_t>(random.below(members.size())),
           .in_place = true});
      ASSERT_TRUE(is_proved(*plan)) << spec << " " << seed;
      ASSERT_TRUE(plan->in_place);
      proved.insert(plan->name.substr(0, plan->name.find('/')));
    }
  }
  EXPECT_EQ(proved, (std::set<std::string>{"bruck", "nccl:nvls", "nccl:nvls-tree", "nccl:p2p",
                                           "nccl:pat", "nccl:ring", "nccl:tree"}));
}

}  // namespace
}  // namespace rankcast::collectives
