#include "plan/lower.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/plans.h"

namespace rankcast::plan {
namespace {

/// One lane's ops: "d5" delays 5 ns, "T8" sends 8 bytes and blocks ("t8" does not), "a" acquires,
/// "s" signals, and "x3/2" repeats the 2 ops before it 3 times.
std::string ops_of(const Schedule& schedule, std::size_t lane) {
  std::string text;
  for (auto index = schedule.lanes.at(lane).first_op; index < schedule.lanes[lane].end_op;
       ++index) {
    const Op& op = schedule.ops[index];
    const std::string words[] = {fmt::format("d{}", op.amount / 1000),
                                 fmt::format("{}{}", op.blocks ? 'T' : 't', op.amount), "s",
                                 op.amount == 1 ? "a" : fmt::format("a{}", op.amount),
                                 fmt::format("x{}/{}", op.amount, index - op.target)};
    text += (text.empty() ? "" : " ") + words[static_cast<int>(op.kind)];
  }
  return text;
}

Expr partner() { return 1 - Expr::member(); }

Plan pair_plan(std::vector<std::vector<Step>> lanes) {
  return uniform_plan(Collective::custom, 2, 1, std::move(lanes));
}

/// A byte takes 1 ns to copy and 2 ns to add.
Costs slow_memory() { return {nanoseconds(7), Rate(1'000'000'000), Rate(500'000'000)}; }

TEST(Lower, ARingStaysALoop) {
  const Schedule schedule = lower(ring_all_reduce(1000), Bytes(9001), slow_memory());
  EXPECT_EQ(ops_of(schedule, 0), "d7 T10 a d20 T10 x998/3 a d20 T10 a T10 x998/2 a");
  EXPECT_EQ(schedule.paths.size(), 1000);
  EXPECT_EQ(schedule.counters.size(), 1000);
}

TEST(Lower, ALoopWhosePeersChangeIsUnrolled) {
  const Operand to = connection((Expr::member() + Expr::loop_index() + 1) % 4);
  const Plan plan =
      uniform_plan(Collective::custom, 4, 1, {{loop(3, {detached(send(input(0), to))})}});
  const Schedule schedule = lower(plan, Bytes(5));
  EXPECT_EQ(ops_of(schedule, 0), "t5 t5 t5");
  EXPECT_EQ(schedule.paths.size(), 12);
}

TEST(Lower, OnlyAPurelyLocalCopyPaysForCopying) {
  const Plan plan = pair_plan(
      {{copy(input(0), output(0)), transfer({input(0)}, {output(0), connection(partner())}),
        transfer({connection(partner()), input(0), output(0)}, {output(0)})}});
  EXPECT_EQ(ops_of(lower(plan, Bytes(10), slow_memory()), 0), "d7 d10 T10 a d40");
  EXPECT_EQ(ops_of(lower(plan, Bytes(10)), 0), "T10 a");
}

TEST(Lower, CutsChunksIntoTilesAndStepsIntoMessages) {
  Plan plan = pair_plan(
      {{send(input(0), connection(partner()), 5)}, {receive(connection(partner()), output(0), 5)}});
  plan.messaging = {Bytes(100), 3};
  // Three messages never fill the connection, so there are no credits.
  EXPECT_EQ(ops_of(lower(plan, Bytes(40)), 0), "T80 x2/1 T40");
  EXPECT_EQ(ops_of(lower(plan, Bytes(210)), 0), "a T70 x15/2");
  EXPECT_EQ(ops_of(lower(plan, Bytes(210)), 1), "a s x15/2");
  plan.messaging.depth_up_to = Bytes(200);
  EXPECT_EQ(ops_of(lower(plan, Bytes(210)), 0), "T70 x15/1");
}

TEST(Lower, FlagsInflateTheWire) {
  Plan plan = pair_plan(
      {{send(input(0), connection(partner())), copy(input(0), at_peer(partner(), scratch(0)))}});
  plan.protocol = Protocol::ll;
  EXPECT_EQ(ops_of(lower(plan, Bytes(30)), 0), "T60 T30");
  plan.protocol = Protocol::ll128;
  EXPECT_EQ(ops_of(lower(plan, Bytes(30)), 0), "T32 T30");
}

TEST(Lower, UnrollsALoopOnlyForADependencyOnItsInside) {
  const Step passes = loop(3, {delay(nanoseconds(1))});
  EXPECT_EQ(ops_of(lower(pair_plan({{passes}, {after(0, 2)}}), Bytes(1)), 0), "d1 x3/1 s");
  EXPECT_EQ(ops_of(lower(pair_plan({{passes}, {after(0, 1)}}), Bytes(1)), 0), "d1 d1 s d1");
}

TEST(Lower, LoadsAndStoresOfOneStepOverlap) {
  const Operand far = at_peer(partner(), input(0));
  const Schedule schedule =
      lower(pair_plan({{transfer({input(0), far}, {input(0), far})}}), Bytes(10), slow_memory());
  EXPECT_EQ(ops_of(schedule, 0), "d7 t10 T10 a d20");
  EXPECT_EQ(schedule.paths[schedule.ops[1].target].from, 1);
}

TEST(Lower, APortIsALaneOfItsOwn) {
  Plan plan = pair_plan({{copy(input(0), through_port(partner(), output(0))),
                          {Signal{0, partner(), 0}},
                          {Flush{partner()}},
                          wait_for(0)}});
  plan.roles[0].semaphores = {0};
  const Schedule schedule = lower(plan, Bytes(10));
  EXPECT_EQ(ops_of(schedule, 0), "s s a a");
  EXPECT_EQ(ops_of(schedule, 1), "a T10 a T0 s");
}

TEST(Lower, APacketReadWaitsForItsWriter) {
  const Schedule schedule =
      lower(pair_plan({{copy(input(0), as_packets(at_peer(partner(), scratch(0)))),
                        copy(as_packets(scratch(0)), output(0))}}),
            Bytes(10));
  EXPECT_EQ(ops_of(schedule, 0), "T20 a");
  EXPECT_EQ(schedule.ops[0].counter, schedule.ops[3].counter);
}

TEST(Lower, APipelineEndsWithAShortPass) {
  const Plan plan =
      pair_plan({{{Pipeline{Bytes(10), 1, {copy(input(0), at_peer(partner(), output(0)))}}}}});
  EXPECT_EQ(ops_of(lower(plan, Bytes(45)), 0), "T10 x4/1 T5");
}

TEST(Lower, UnevenExchangesSkipEmptyPairs) {
  const Plan plan = uniform_plan(Collective::alltoall, 2, 2,
                                 {{send(input(partner()), connection(partner())),
                                   receive(connection(partner()), output(partner()))}});
  const Schedule schedule =
      lower_uneven(plan, [](std::uint32_t from, std::uint32_t) { return Bytes(from * 9); });
  EXPECT_EQ(ops_of(schedule, 0), "a");
  EXPECT_EQ(ops_of(schedule, 1), "T9");
}

TEST(Lower, RefusesWhatWouldNotFitInMemory) {
  const Operand to = connection(Expr::loop_index());
  const Plan plan =
      uniform_plan(Collective::custom, 100'000, 1, {{loop(100'000, {send(input(0), to)})}});
  EXPECT_THROW(lower(plan, Bytes(1)), Error);
}

}  // namespace
}  // namespace rankcast::plan
