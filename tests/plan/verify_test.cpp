#include "plan/verify.h"

#include <gmock/gmock.h>

#include "support/plans.h"

namespace rankcast::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Expr other() { return 1 - Expr::member(); }

std::string faults_of(const Plan& plan) { return verify(plan).describe(); }

/// An in-place all-gather on two members with one chunk each.
Plan pair_gather(std::vector<std::vector<Step>> lanes, std::vector<std::int64_t> semaphores = {}) {
  Plan plan = uniform_plan(Collective::all_gather, 2, 2, std::move(lanes));
  plan.in_place = true;
  plan.out_of_place = false;
  plan.roles[0].scratch_chunks = 2;
  plan.roles[0].semaphores = std::move(semaphores);
  return plan;
}

Step send_mine() { return send(input(0), connection(other())); }
Step unstage() { return copy(scratch(0), output(other())); }

TEST(Verify, ProvesRingsInBothPlacements) {
  for (const std::uint32_t members : {2, 3, 7, 16}) {
    const Verdict verdict = verify(ring_all_reduce(members));
    EXPECT_EQ(verdict.describe(), "");
    EXPECT_EQ(verdict.steps, members * (2 * members - 1));
    EXPECT_EQ(verdict.searched_steps, 0);
  }
}

TEST(Verify, ChecksEachPlacementThatIsClaimed) {
  Plan plan = pair_gather({{send_mine(), receive(connection(other()), output(other()))}});
  EXPECT_EQ(faults_of(plan), "");
  plan.out_of_place = true;
  EXPECT_EQ(
      faults_of(plan),
      "postcondition: out of place, gpu 0 o[0] should be input chunk 0 of gpu 0, but is never "
      "written (2 wrong chunks in all)");
}

TEST(Verify, FindsATermThatIsCountedTwice) {
  Plan plan = ring_all_reduce(3);
  plan.out_of_place = false;
  plan.roles[0].lanes[0].steps.back() =
      receive_reduce(connection((Expr::member() - 1) % 3), input((Expr::member() + 2) % 3),
                     output((Expr::member() + 2) % 3));
  EXPECT_THAT(faults_of(plan), HasSubstr("gpu 0 o[2] should be the sum of input chunk 2 of gpus "
                                         "0-2, but is a sum that counts gpu 0 twice"));
}

TEST(Verify, ShowsTheCycleOfADeadlock) {
  EXPECT_EQ(faults_of(pair_gather({{receive(connection(other()), output(other())), send_mine()}})),
            "deadlock: 2 thread blocks cannot finish, in a cycle of 2:\n"
            "    gpu 0 tb 0 step 0 (r) waits for data from gpu 1 tb 0\n"
            "    gpu 1 tb 0 step 0 (r) waits for data from gpu 0 tb 0");
}

TEST(Verify, NamesStepsWithoutPartners) {
  EXPECT_THAT(faults_of(pair_gather({{send_mine()}})),
              HasSubstr("unmatched: gpu 0 tb 0 step 0 (s)"));
  EXPECT_THAT(faults_of(pair_gather({{send_mine(), receive(connection(other()), output(0), 2)}})),
              HasSubstr("sends 1 chunk, but gpu 0 tb 0 step 1 (r) expects 2 chunks"));
  EXPECT_THAT(faults_of(pair_gather({{after(3, 0)}})),
              HasSubstr("tb 3 step 0, which does not exist"));
  EXPECT_THAT(faults_of(pair_gather({{copy(input(0), output(2))}})),
              HasSubstr("o[2:3] is outside"));
  EXPECT_THAT(faults_of(pair_gather({{barrier(0, 2)}})), HasSubstr("deadlock"));
  EXPECT_THAT(faults_of(pair_gather({{wait_for(0)}}, {0})), HasSubstr("never sent"));
}

TEST(Verify, FindsARaceThatItsOwnScheduleWins) {
  const std::vector<Step> stage{send_mine(), receive(connection(other()), scratch(0))};
  EXPECT_THAT(faults_of(pair_gather({stage, {after(0, 0, unstage())}})), HasSubstr("race"));
  EXPECT_EQ(faults_of(pair_gather({stage, {after(0, 1, unstage())}})), "");
  EXPECT_EQ(
      faults_of(pair_gather({{stage[0], stage[1], barrier(0, 2)}, {barrier(0, 2), unstage()}})),
      "");
}

TEST(Verify, GivesTheSizeAboveWhichConnectionsFillUp) {
  // Four chunks fit in two messages of 1 MiB while a chunk is at most 512 KiB.
  Plan plan = pair_gather({{send(input(0), connection(other()), 4),
                            receive(connection(other()), output(other() * 4), 4)}});
  plan.chunks = 8;
  plan.messaging = {mebibytes(1), 2};
  const Verdict verdict = verify(plan);
  EXPECT_TRUE(verdict.correct());
  ASSERT_TRUE(verdict.hang);
  EXPECT_EQ(verdict.hang->above, mebibytes(4));

  plan.roles[0].lanes[0].steps = {loop(4, {send_mine()}),
                                  loop(4, {receive(connection(other()), scratch(0))})};
  EXPECT_TRUE(verify(plan).has(FaultKind::fifo_deadlock));
}

TEST(Verify, AWaitFollowsOnlyTheSignalsThatItCannotDoWithout) {
  const Step put = copy(input(0), at_peer(other(), scratch(0)));
  const Step tell = signal_peer(other(), 0);
  EXPECT_THAT(faults_of(pair_gather({{put, tell}, {tell}, {wait_for(0), unstage()}}, {0})),
              HasSubstr("race"));
  EXPECT_EQ(faults_of(pair_gather({{put, tell}, {tell}, {wait_for(0, 2), unstage()}}, {0})), "");
  // Either signal will do, since both follow the put.
  EXPECT_EQ(
      faults_of(pair_gather({{put, tell}, {after(0, 0, tell)}, {wait_for(0), unstage()}}, {0})),
      "");
}

TEST(Verify, LanesMayTakeTurnsOnOneSemaphore) {
  const Step tell = signal_peer(other(), 0);
  const Step put = copy(input(0), at_peer(other(), scratch(0)));
  const std::vector<Step> first{tell, wait_for(0)};
  EXPECT_EQ(
      faults_of(pair_gather(
          {first, {after(0, 1, put), tell, wait_for(0), unstage()}, {after(1, 2, tell)}}, {0})),
      "");
}

TEST(Verify, FindsADeadlockInOneOrderOfTakingASemaphore) {
  // If the second lane takes the only unit, the first never gives it back.
  const Plan plan = pair_gather({{wait_for(0), signal_here(0)}, {wait_for(0)}}, {1});
  EXPECT_THAT(faults_of(plan), HasSubstr("deadlock: in one order"));
}

TEST(Verify, APortReadsItsSourceUntilItIsFlushed) {
  const Step stage = copy(input(0), scratch(1));
  const Step put = copy(scratch(1), through_port(other(), output(Expr::member())));
  const Step tell{Signal{0, other(), 0}};
  const Step flush{Flush{other()}};
  EXPECT_THAT(faults_of(pair_gather({{stage, put, tell, stage, wait_for(0)}}, {0})),
              HasSubstr("race"));
  EXPECT_EQ(faults_of(pair_gather({{stage, put, tell, flush, stage, wait_for(0)}}, {0})), "");
}

TEST(Verify, TellsPartsOfAChunkApart) {
  const auto part = [](std::uint16_t index, std::uint16_t count) {
    Step step = copy(at_peer(other(), input(0)), output(other()));
    std::get<Move>(step.action).part = {index, count};
    return step;
  };
  EXPECT_EQ(faults_of(pair_gather({{part(0, 2)}, {part(2, 4)}, {part(3, 4)}})), "");
  EXPECT_THAT(faults_of(pair_gather({{part(0, 2)}, {part(2, 3)}})), HasSubstr("never written"));
  EXPECT_THAT(faults_of(pair_gather({{part(0, 2), part(2, 3)}, {part(1, 3)}})), HasSubstr("race"));
}

TEST(Verify, PacketsOrderTheirReaderAndAreWrittenOnce) {
  const Step put = copy(input(0), as_packets(at_peer(other(), scratch(0))));
  const Step unpack = copy(as_packets(scratch(0)), output(other()));
  EXPECT_EQ(faults_of(pair_gather({{put}, {unpack}})), "");
  EXPECT_THAT(faults_of(pair_gather({{put, put}, {unpack}})), HasSubstr("both write packets"));
  EXPECT_THAT(faults_of(pair_gather({{unpack}})), HasSubstr("which no step writes"));
}

TEST(Verify, WarnsOfOrdersThatMemoryNeedNotKeep) {
  const Step put = copy(input(0), at_peer(other(), scratch(0)));
  Plan plan = pair_gather({{put, {}, signal_peer(other(), 0), wait_for(0), {}, unstage()}}, {0});
  plan.needs_fences = true;
  EXPECT_THAT(verify(plan).warnings, IsEmpty());
  plan.roles[0].lanes[0].steps.erase(plan.roles[0].lanes[0].steps.begin() + 1);
  EXPECT_THAT(verify(plan).warnings, ElementsAre(HasSubstr("a nop is missing")));
  EXPECT_THAT(
      verify(pair_gather({{copy(input(0), at_peer(other(), output(Expr::member())))}})).warnings,
      ElementsAre(HasSubstr("gpu 0 can finish before")));
}

TEST(Verify, FindsScratchThatWrapsOntoUnreadData) {
  const auto with_slots = [](std::int64_t free_slots) {
    const Step fill{
        Pipeline{kibibytes(1),
                 1,
                 {wait_for(1), copy(at_peer(other(), input(0)), scratch(0)), signal_here(0)}}};
    const Step empty{Pipeline{kibibytes(1), 1, {wait_for(0), unstage(), signal_here(1)}}};
    Plan plan = pair_gather({{fill}, {empty}}, {0, free_slots});
    plan.scratch_bytes = kibibytes(8);  // Four windows for each of the two chunks.
    return plan;
  };
  EXPECT_EQ(faults_of(with_slots(4)), "");
  EXPECT_FALSE(verify(with_slots(4)).wrap);
  const std::optional<WrapFault> wrap = verify(with_slots(5)).wrap;
  ASSERT_TRUE(wrap);
  EXPECT_EQ(wrap->above, kibibytes(8));
  EXPECT_EQ(wrap->fault.kind, FaultKind::race);
}

TEST(Verify, InfersTheCollectiveAndItsRoot) {
  Plan plan = uniform_plan(Collective::custom, 3, 3, {{copy(at_peer(2, input(0)), output(0), 3)}});
  ASSERT_TRUE(infer_collective(plan));
  EXPECT_EQ(plan.collective, Collective::broadcast);
  EXPECT_EQ(plan.root, 2);
  EXPECT_FALSE(infer_collective(plan, Collective::all_reduce));
}

}  // namespace
}  // namespace rankcast::plan
