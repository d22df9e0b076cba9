#include "plan/builtin/selector.h"

#include <gmock/gmock.h>

#include <set>

#include "plan/builtin/groups.h"
#include "plan/builtin/plan_spec.h"
#include "support/errors.h"
#include "support/print.h"

namespace rankcast::collectives {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

struct Caller {
  explicit Caller(Cluster machine, SelectorOptions options = {})
      : cluster(std::move(machine)), selector(cluster, std::move(options), warnings) {}

  auto call(std::vector<Rank> members, const Node& node,
            const std::vector<const Node*>& member_nodes = {}) {
    const Group group{"", std::move(members)};
    return selector.schedule({GroupId(groups++), group, node, member_nodes});
  }

  std::string algorithm(const Node& node) {
    return call(test::rank_range(cluster.gpus.size()), node)->algorithm;
  }

  Cluster cluster;
  Warnings warnings;
  Selector selector;
  std::uint32_t groups = 0;
};

Node node_of(Collective collective, Bytes bytes) {
  return {.kind = NodeKind::collective, .bytes = bytes, .collective = collective};
}

SelectorOptions forcing(std::string_view name) { return {.algorithm = parse_algorithm(name, "")}; }

SharedPlan custom_plan(const std::string& name, std::uint32_t members, Bytes most = Bytes::max()) {
  auto plan = build_plan(layout_of(make_switch(members), test::rank_range(members)), {});
  plan.name = name;
  plan.most_bytes = most;
  return std::make_shared<const plan::Plan>(std::move(plan));
}

TEST(AlgorithmNames, ReadBackAsTheyArePrinted) {
  for (const std::string name : {"auto", "ring", "direct:4", "hierarchical:switch,pairwise:2",
                                 "pipelined:ring,tree", "per-dimension:ring,ring"}) {
    EXPECT_EQ(name_of(parse_algorithm(name, "")), name);
  }
  EXPECT_EQ(name_of(parse_algorithm("halvingDoubling", "")), "halving-doubling");
  EXPECT_EQ(name_of(parse_algorithm("Ring, direct4", "")), "hierarchical:ring,direct:4");
}

TEST(AlgorithmNames, MistakesAreRefused) {
  const auto error = [](std::string_view name) {
    return test::error_of([&] { parse_algorithm(name, "--algorithm"); });
  };
  EXPECT_THAT(error("rnig"), HasSubstr("ring"));
  EXPECT_THAT(error(""), HasSubstr("unknown algorithm"));
  EXPECT_THAT(error("ring,"), HasSubstr("unknown algorithm"));
  EXPECT_THAT(error("ring:2"), HasSubstr("takes no window"));
  EXPECT_THAT(error("direct:0"), HasSubstr("positive"));
}

TEST(GroupLayouts, FollowTheDimensionsThatAGroupFillsEvenly) {
  const Cluster cluster = make_torus({4, 3, 2});
  EXPECT_THAT(layout_of(cluster, test::rank_range(12, 1, 2)).dimensions,
              ElementsAre(Dimension{2, 0}, Dimension{3, 1}, Dimension{2, 2}));
  EXPECT_THAT(layout_of(cluster, test::rank_range(3, 1, 4)).dimensions,
              ElementsAre(Dimension{3, 1}));
  const auto uneven = layout_of(cluster, test::ranks_of({5, 0, 4, 1, 2}));
  EXPECT_THAT(uneven.dimensions, ElementsAre(Dimension{5, 1}));
  EXPECT_THAT(uneven.order, ElementsAre(1, 3, 4, 2, 0));
  EXPECT_THAT(uneven.node_sizes, ElementsAre(3, 2));
}

TEST(Selection, AHugeRingIsAFewSteps) {
  Caller caller(make_ring(100'000), forcing("ring"));
  const auto plan = caller.selector.plan_for(test::rank_range(100'000), {});
  ASSERT_EQ(plan->roles.size(), 1);
  ASSERT_EQ(plan->roles[0].lanes.size(), 1);
  EXPECT_EQ(plan->roles[0].lanes[0].steps.size(), 5);
}

TEST(Selection, RingsLeaveEachNodeThroughEveryGpu) {
  Caller caller(test::make_nodes(4, 4), forcing("multi-ring"));
  const auto schedule =
      caller.call(test::rank_range(16), node_of(Collective::all_gather, mebibytes(1)));
  std::multiset<std::uint32_t> exits;
  for (const auto& path : schedule->paths) {
    if (path.from / 4 != path.to / 4) {
      exits.insert(path.from);
      EXPECT_EQ(path.from % 4, path.to % 4) << "stays on its rail";
    }
  }
  EXPECT_THAT(exits, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

TEST(Selection, CongruentGroupsShareASchedule) {
  Caller caller(test::make_nodes(4, 4));
  const Node node = node_of(Collective::all_reduce, mebibytes(8));
  const auto first = caller.call(test::rank_range(8), node);
  EXPECT_EQ(caller.call(test::rank_range(8, 8), node), first);
  EXPECT_NE(caller.call(test::rank_range(8, 0, 2), node), first);
}

TEST(Selection, DefaultsFollowSizeAndTopology) {
  const Node small = node_of(Collective::all_reduce, Bytes(64));
  const Node large = node_of(Collective::all_reduce, gibibytes(1));
  EXPECT_EQ(Caller(make_switch(8)).algorithm(small), "direct");
  EXPECT_EQ(Caller(make_switch(8)).algorithm(large), "ring");
  EXPECT_EQ(Caller(make_full(8)).algorithm(large), "direct");
  EXPECT_EQ(Caller(make_ring(8)).algorithm(large), "multi-ring");
  EXPECT_EQ(Caller(make_torus({4, 4})).algorithm(large), "rotated:multi-ring,multi-ring");
  EXPECT_EQ(Caller(make_switch(2048)).algorithm(large), "halving-doubling");
  EXPECT_EQ(Caller(make_switch(2000)).algorithm(large), "bruck");
}

TEST(Selection, AMissingAlgorithmFallsBackWithAWarning) {
  Caller caller(make_switch(4), forcing("halving-doubling"));
  EXPECT_EQ(caller.algorithm(node_of(Collective::alltoall, mebibytes(1))), "direct");
  EXPECT_THAT(caller.warnings.messages(), ElementsAre(HasSubstr("no alltoall, so direct ran")));

  Caller without_switch(make_full(4), forcing("switch"));
  EXPECT_EQ(without_switch.algorithm(node_of(Collective::all_reduce, mebibytes(1))), "direct");
  EXPECT_THAT(without_switch.warnings.messages(), ElementsAre(HasSubstr("no switch")));
}

TEST(Selection, InvolvedDimensionsApplyToAstraNetworksOnly) {
  Node node = node_of(Collective::all_gather, kibibytes(1));
  node.dimensions = 0b10;
  Cluster network = make_torus({4, 3});
  Caller plain(network, forcing("ring"));
  EXPECT_EQ(plain.call(test::rank_range(12), node)->paths.front().to, 1);
  EXPECT_THAT(plain.warnings.messages(), ElementsAre(HasSubstr("involved_dim is ignored")));

  network.from_astra = true;
  Caller astra(network, forcing("ring"));
  for (const auto& path : astra.call(test::rank_range(12), node)->paths) {
    EXPECT_EQ(path.to, (path.from + 4) % 12);
  }
  EXPECT_THAT(astra.selector.uses(), ElementsAre(Field(&PlanUse::most_bytes, kibibytes(3))));
  EXPECT_THAT(astra.warnings.messages(), IsEmpty());
}

TEST(Selection, UnevenInputsAreEachSplitEvenly) {
  Caller caller(make_switch(2));
  const Node first = node_of(Collective::alltoall, Bytes(100));
  const Node second = node_of(Collective::alltoall, Bytes(600));
  const auto schedule = caller.call(test::rank_range(2), first, {&first, &second});
  std::vector<std::int64_t> sent;
  for (const auto& op : schedule->ops) {
    if (op.kind == plan::OpKind::transfer) {
      sent.push_back(op.amount);
    }
  }
  EXPECT_THAT(sent, ElementsAre(50, 300));
  EXPECT_EQ(caller.call(test::rank_range(2), first, {&first, &second}), schedule);
  EXPECT_NE(caller.call(test::rank_range(2), second, {&second, &first}), schedule);
}

TEST(CustomPlans, TheFirstThatFitsRunsAndTheRestAreExplained) {
  Caller caller(
      make_switch(4),
      {.plans = {custom_plan("eight", 8), custom_plan("tiny", 4, Bytes(8)),
                 custom_plan("small", 4, kibibytes(1)), custom_plan("shadowed", 4, kibibytes(1))}});
  EXPECT_EQ(caller.algorithm(node_of(Collective::all_reduce, kibibytes(1))), "small");
  EXPECT_EQ(caller.algorithm(node_of(Collective::all_reduce, kibibytes(1))), "small");
  EXPECT_EQ(caller.algorithm(node_of(Collective::all_reduce, gibibytes(1))), "ring");
  EXPECT_THAT(caller.selector.uses(),
              ElementsAre(Field(&PlanUse::calls, 2), Field(&PlanUse::calls, 1)));
  EXPECT_THAT(caller.selector.unused_plans(),
              ElementsAre(Field(&UnusedPlan::reason, HasSubstr("is for 8 ranks")),
                          Field(&UnusedPlan::reason, HasSubstr("size window")),
                          Field(&UnusedPlan::reason, HasSubstr("small fits too"))));
}

TEST(CustomPlans, ANodesOwnPlanWinsAndIsReadOnce) {
  int reads = 0;
  Caller caller(make_switch(4), {.load_plan =
                                     [&](const std::string& file) {
                                       ++reads;
                                       return custom_plan(file, 4);
                                     },
                                 .plan_of_node = {{7, custom_plan("seventh", 4)}},
                                 .plans = {custom_plan("general", 4)}});
  Node node = node_of(Collective::all_reduce, kibibytes(1));
  EXPECT_EQ(caller.algorithm(node), "general");
  node.id = 7;
  EXPECT_EQ(caller.algorithm(node), "seventh");
  node.plan_file = "own";
  EXPECT_EQ(caller.algorithm(node), "own");
  node.collective = Collective::alltoall;
  EXPECT_EQ(caller.algorithm(node), "direct");
  EXPECT_THAT(caller.warnings.messages(), ElementsAre(HasSubstr("own was not used")));
  EXPECT_EQ(reads, 1);
}

}  // namespace
}  // namespace rankcast::collectives
