// The rules of docs/model.md, with times worked out by hand. Each case runs on both engines.
// Links carry 1 byte a nanosecond.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/shapes.h"
#include "engine/fast/experiment.h"
#include "engine/fast/schedules.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

using testing::HasSubstr;

constexpr Cable instant_cable{gigabytes_per_second(1), Time()};
constexpr Cable slow_cable{gigabytes_per_second(1), nanoseconds(100)};

TEST(Queues, PickByPriorityThenIdAndNotByReadiness) {
  Experiment lab(make_switch(1));
  lab.compute(0, nanoseconds(10));
  const NodeRef cpu = lab.add(0, {.on_cpu = true}, nanoseconds(5));
  const NodeRef late = lab.compute(0, nanoseconds(1), {cpu});
  const NodeRef early = lab.compute(0, nanoseconds(1));
  const NodeRef urgent = lab.add(0, {.priority = 1}, nanoseconds(1), {cpu});
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.start(urgent), nanoseconds(10));
  EXPECT_EQ(outcome.start(late), nanoseconds(11));
  EXPECT_EQ(outcome.start(early), nanoseconds(12));
}

TEST(Streams, RunInLaunchOrderAndOverlap) {
  Experiment lab(make_switch(1));
  const NodeRef second = lab.add(0, {.stream = 7, .launch_order = 2}, nanoseconds(10));
  lab.add(0, {.stream = 7, .launch_order = 1}, nanoseconds(20));
  const NodeRef beside = lab.add(0, {.stream = 8}, nanoseconds(10));
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.start(second), nanoseconds(20));
  EXPECT_EQ(outcome.start(beside), Time());
}

TEST(Networks, TreatAnIncastEachInTheirOwnWay) {
  const auto ends = [](NetworkModel model) {
    Experiment lab(make_switch(3, slow_cable));
    lab.rules.network = model;
    const NodeRef small = lab.send(1, 0, Bytes(1000));
    const NodeRef large = lab.send(2, 0, Bytes(3000));
    const Outcome outcome = lab.run();
    return std::pair(to_nanoseconds(outcome.end(small)), to_nanoseconds(outcome.end(large)));
  };
  // Half the rate each until 2000 ns; the large one then has 2000 bytes left.
  EXPECT_EQ(ends(NetworkModel::flow), std::pair(2200.0, 4200.0));
  EXPECT_EQ(ends(NetworkModel::ideal), std::pair(1200.0, 3200.0));
  EXPECT_EQ(ends(NetworkModel::store_forward), std::pair(2200.0, 6200.0));
}

TEST(Networks, ShareTheLinksOfAForwardingGpu) {
  Experiment lab(make_ring(6, instant_cable));
  const NodeRef through = lab.send(0, 2, Bytes(1000));
  lab.send(1, 2, Bytes(1000));
  const NodeRef opposite = lab.send(2, 1, Bytes(1000));
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.end(through), nanoseconds(2000));
  EXPECT_EQ(outcome.end(opposite), nanoseconds(1000));
}

TEST(Receives, EndAtTheLaterOfPostingAndArrival) {
  Experiment lab(make_full(2, slow_cable));
  lab.send(0, 1, Bytes(1000), {lab.send(0, 1, Bytes(1000))});
  const NodeRef waiting = lab.receive(1, 0);
  const NodeRef late = lab.receive(1, 0, {lab.compute(1, nanoseconds(5000))});
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.end(waiting), nanoseconds(1100));
  EXPECT_EQ(outcome.end(late), nanoseconds(5000));
}

TEST(Receives, CanHoldThePayloadBackWithAHandshake) {
  Experiment lab(make_full(2, slow_cable));
  lab.rules.receive_handshake = Bytes(50);
  const NodeRef send = lab.send(0, 1, Bytes(1000));
  lab.receive(1, 0, {lab.compute(1, nanoseconds(500))});
  EXPECT_EQ(lab.run().end(send), nanoseconds(500 + 150 + 1100));
}

TEST(Communicators, RunOneCollectiveAtATimeAndShareLinksWithOthers) {
  const auto last_end = [](bool same_group) {
    Experiment lab(make_ring(4, instant_cable));
    const GroupId first = lab.add_group({0, 1, 2, 3});
    const GroupId second = same_group ? first : lab.add_group({0, 1, 2, 3});
    const std::int64_t ring = lab.add_schedule(ring_schedule(4, 6, Bytes(1000)));
    NodeRef a;
    NodeRef b;
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
      a = lab.collective(rank, first, ring);
      b = lab.collective(rank, second, ring);
    }
    const Outcome outcome = lab.run();
    return std::pair(outcome.end(a), outcome.end(b));
  };
  EXPECT_EQ(last_end(true), std::pair(nanoseconds(6000), nanoseconds(12000)));
  EXPECT_EQ(last_end(false), std::pair(nanoseconds(12000), nanoseconds(12000)));
}

TEST(Communicators, StartTheLowestCollectiveThatAllHaveReached) {
  Experiment lab(make_full(2, instant_cable));
  const GroupId both = lab.add_group({0, 1});
  const std::int64_t swap = lab.add_schedule(ring_schedule(2, 1, Bytes(1000)));
  const NodeRef lower = lab.collective(0, both, swap);
  const NodeRef higher = lab.collective(0, both, swap);
  lab.collective(1, both, swap, {lab.compute(1, nanoseconds(300))});
  lab.collective(1, both, swap);
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.start(higher), Time());
  EXPECT_EQ(outcome.start(lower), nanoseconds(1000));
}

TEST(Communicators, ReplayTheShortestRecordedTime) {
  Experiment lab(make_full(2));
  const GroupId both = lab.add_group({0, 1});
  const NodeRef early = lab.collective(0, both, 0, {}, nanoseconds(900));
  lab.collective(1, both, 0, {lab.compute(1, nanoseconds(500))}, nanoseconds(200));
  EXPECT_EQ(lab.run().end(early), nanoseconds(700));
}

TEST(Communicators, LetEarlyMembersWorkWithoutRendezvous) {
  Experiment lab(make_full(2, slow_cable));
  lab.rules = {.network = NetworkModel::ideal, .rendezvous = false};
  const GroupId both = lab.add_group({0, 1});
  const std::int64_t swap = lab.add_schedule(ring_schedule(2, 1, Bytes(1000)));
  const NodeRef early = lab.collective(0, both, swap);
  const NodeRef late = lab.collective(1, both, swap, {lab.compute(1, nanoseconds(5000))});
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.end(late), nanoseconds(6000));
  EXPECT_EQ(outcome.end(early), nanoseconds(6100));
}

TEST(Compute, IsExtendedForItsOverlapWithACollective) {
  Experiment lab(make_full(2, instant_cable));
  lab.rules.overlap_slowdown = 0.25;
  const GroupId both = lab.add_group({0, 1});
  const std::int64_t swap = lab.add_schedule(ring_schedule(2, 1, Bytes(1000)));
  lab.collective(0, both, swap);
  lab.collective(1, both, swap);
  const NodeRef kernel = lab.compute(0, nanoseconds(4000));
  EXPECT_EQ(lab.run().end(kernel), nanoseconds(4250));
}

TEST(Compute, LosesTheBlocksOfEachCollectiveBesideIt) {
  Experiment lab(make_full(3, instant_cable));
  lab.rules.multiprocessors = 100;
  for (const std::uint32_t peer : {1, 2}) {
    const GroupId pair = lab.add_group({0, peer});
    plan::Schedule swap = ring_schedule(2, 1, Bytes(1000 * peer));
    swap.blocks = 10;
    const std::int64_t tag = lab.add_schedule(swap);
    lab.collective(0, pair, tag);
    lab.collective(peer, pair, tag);
  }
  // A tenth of the GPU for 1 us, and another tenth for 2 us.
  const NodeRef kernel = lab.compute(0, nanoseconds(4000));
  EXPECT_EQ(lab.run().end(kernel), nanoseconds(4300));
}

TEST(Memory, QueuesByServer) {
  const auto last_end = [](RemoteMemory::Sharing sharing) {
    Experiment lab(make_switch(4));
    lab.rules.remote_memory = {sharing, 2, nanoseconds(100), gigabytes_per_second(2)};
    NodeRef last;
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
      last = lab.add(rank, {.kind = NodeKind::memory_load, .bytes = Bytes(1000)}, no_time);
    }
    return lab.run().end(last);
  };
  EXPECT_EQ(last_end(RemoteMemory::Sharing::unqueued), nanoseconds(600));
  EXPECT_EQ(last_end(RemoteMemory::Sharing::per_node), nanoseconds(1200));
  EXPECT_EQ(last_end(RemoteMemory::Sharing::pool), nanoseconds(2400));
}

TEST(Deadlock, SaysWhoWaitsForWhom) {
  Experiment lab(make_switch(3));
  const GroupId all = lab.add_group({0, 1, 2});
  const std::int64_t ring = lab.add_schedule(ring_schedule(3, 1, Bytes(1)));
  lab.send(0, 2, Bytes(1), {lab.collective(0, all, ring)});
  lab.collective(1, all, ring);
  lab.collective(2, all, ring, {lab.receive(2, 0)});
  EXPECT_THAT(
      lab.run().error,
      HasSubstr("ranks 0-1 wait in node 0 (all_reduce of 0 bytes) of group 'g0' for rank 2\n"
                "  rank 2 waits in node 0 (receive, tag 0) for rank 0"));
}

TEST(LongRings, TakeWorkInProportionToTheirMembers) {
  constexpr std::uint32_t members = 3000;
  constexpr std::int64_t steps = 2 * (members - 1);
  Experiment lab(make_ring(members, slow_cable));
  OutputSinks recorder;
  lab.add_schedule(ring_schedule(members, steps, Bytes(1000)));
  Engine engine(lab.cluster, lab.planner, recorder);
  Group all;
  auto program = std::make_shared<Program>();
  program->append({.kind = NodeKind::collective});
  for (std::uint32_t rank = 0; rank < members; ++rank) {
    all.members.emplace_back(rank);
  }
  const GroupId group = engine.add_group(all);
  for (const Rank rank : all.members) {
    engine.submit({rank, program, {group}, {}, std::make_shared<std::vector<Time>>(1, no_time)});
  }
  engine.run_to_end();
  EXPECT_EQ(engine.now(), nanoseconds(1100) * steps);
  EXPECT_GT(engine.counters().skipped_passes, members * (steps - 10));
  EXPECT_EQ(engine.counters().transfers, 0);
}

TEST(LiveJobs, AreNumberedAfterEarlierOnesAndCanDisturbACollective) {
  Experiment lab(make_full(2, instant_cable));
  lab.add_schedule(ring_schedule(2, 1, Bytes(1000)));
  OutputSinks recorder;
  Engine engine(lab.cluster, lab.planner, recorder);
  const GroupId both = engine.add_group({"both", {Rank(0), Rank(1)}});
  const auto submit = [&](std::uint32_t rank, NodeKind kind) {
    auto program = std::make_shared<Program>();
    program->append({.kind = kind, .bytes = Bytes(100)});
    return NodeRef{engine.submit({Rank(rank),
                                  program,
                                  {both},
                                  {Rank(1 - rank)},
                                  std::make_shared<std::vector<Time>>(1, no_time)})};
  };
  submit(0, NodeKind::collective);
  const NodeRef collective = submit(1, NodeKind::collective);
  submit(1, NodeKind::receive);
  const NodeRef second_receive = submit(1, NodeKind::receive);
  engine.advance_until(nanoseconds(400));
  EXPECT_EQ(engine.next_event_time(), nanoseconds(1000));
  submit(0, NodeKind::send);
  engine.advance_until(nanoseconds(2000));
  EXPECT_EQ(recorder.outcome.end(collective), nanoseconds(1100));
  submit(0, NodeKind::send);
  engine.run_to_end();
  EXPECT_EQ(recorder.outcome.end(second_receive), nanoseconds(2100));
}

}  // namespace
}  // namespace rankcast::test
