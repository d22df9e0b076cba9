// Links and GPUs that change during a run. The times are worked out by hand, for links that carry
// 1 byte a nanosecond, and each case runs on both engines.

#include <gmock/gmock.h>

#include "cluster/load/load_cluster.h"
#include "engine/fast/experiment.h"
#include "engine/fast/random_experiment.h"
#include "engine/fast/schedules.h"
#include "support/changes.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

constexpr std::array all_message_models{NetworkModel::flow, NetworkModel::ideal,
                                        NetworkModel::store_forward};

/// Four GPUs in a ring, with 100 ns on each link.
Experiment ring_with(const std::string& keys, NetworkModel model) {
  Warnings ignored;
  Experiment lab(load_cluster(
      {.spec = "{base: 'ring:4,bandwidth=1GB/s,latency=100ns', " + keys + "}"}, ignored));
  lab.rules.network = model;
  return lab;
}

double end_of_a_send(const std::string& keys, NetworkModel model) {
  Experiment lab = ring_with(keys, model);
  const NodeRef send = lab.send(0, 1, Bytes(1000));
  return to_nanoseconds(lab.run().end(send));
}

TEST(TimedChanges, ALinkSlowsPartWayAndRecovers) {
  const std::string slow = "{between: [gpu0, gpu1], scale: 0.25, time: 400 ns}";
  for (const NetworkModel model : all_message_models) {
    // 600 bytes are left, which take 2400 ns.
    EXPECT_EQ(end_of_a_send("overrides: [" + slow + "]", model), 400 + 2400 + 100);
    // 200 of them pass in the 800 slow nanoseconds.
    EXPECT_EQ(end_of_a_send("overrides: [{at: gpu0, scale: 1, time: 1.2 us}, " + slow + "]", model),
              1200 + 400 + 100);
  }
}

TEST(TimedChanges, ATransferTakesTheLongWayRoundAfterTheDelay) {
  const std::string keys =
      "reroute_delay: 2 us, overrides: [{between: [gpu0, gpu1], down: true, time: 400 ns}]";
  EXPECT_EQ(end_of_a_send(keys, NetworkModel::flow), 2400 + 600 + 3 * 100);
  EXPECT_EQ(end_of_a_send(keys, NetworkModel::ideal), 2400 + 600 + 3 * 100);
  // The whole message is sent again, and stored three times.
  EXPECT_EQ(end_of_a_send(keys, NetworkModel::store_forward), 2400 + 3 * 1100);
}

TEST(TimedChanges, AFlapShorterThanTheDelayOnlyStopsTheTransfer) {
  for (const NetworkModel model : all_message_models) {
    EXPECT_EQ(end_of_a_send("reroute_delay: 2 us, overrides: ["
                            "{between: [gpu0, gpu1], down: true, time: 400 ns},"
                            "{between: [gpu0, gpu1], down: false, time: 900 ns}]",
                            model),
              900 + 600 + 100);
  }
}

TEST(TimedChanges, ATransferWithNoRouteWaitsForALinkToReturn) {
  EXPECT_EQ(end_of_a_send("overrides: [{at: gpu0, down: true},"
                          "{between: [gpu0, gpu3], down: false, time: 5 us}]",
                          NetworkModel::flow),
            5000 + 1000 + 3 * 100);
}

TEST(TimedChanges, ACutIsAnErrorThatNamesItsLinks) {
  for (const NetworkModel model : all_message_models) {
    Experiment lab = ring_with(
        "overrides: [{between: [gpu0, gpu1], down: true, time: 400 ns},"
        "{between: [gpu2, gpu3], down: true, time: 700 ns}]",
        model);
    lab.send(0, 1, Bytes(1000));
    const std::string error = lab.run().error;
    EXPECT_THAT(error, testing::HasSubstr("from 700 ns on, gpu0 -> gpu1, gpu3 -> gpu2 are down"));
    EXPECT_THAT(error, testing::HasSubstr("cuts GPUs 0, 3 off from GPUs 1-2"));
  }
}

TEST(TimedChanges, AKnownCollectiveIsTimedAnewAfterAChange) {
  for (const NetworkModel model : all_message_models) {
    Experiment lab = ring_with("overrides: {links: node, scale: 0.5, time: 3300 ns}", model);
    const GroupId all = lab.add_group({0, 1, 2, 3});
    const std::int64_t ring = lab.add_schedule(ring_schedule(4, 2, Bytes(1000)));
    std::vector<NodeRef> calls;
    for (int call = 0; call < 4; ++call) {
      for (std::uint32_t rank = 0; rank < 4; ++rank) {
        calls.push_back(lab.collective(rank, all, ring));
      }
    }
    const Outcome outcome = lab.run();
    // Three steps of 1100 ns, and then five of 2100 ns.
    EXPECT_EQ(outcome.end(calls[4]), nanoseconds(3 * 1100 + 2100));
    EXPECT_EQ(outcome.end(calls.back()), nanoseconds(3 * 1100 + 5 * 2100));
    EXPECT_GE(outcome.counters.reused_collectives, 3);
  }
}

TEST(TimedChanges, AGpuSlowsInTheMiddleOfAKernel) {
  Experiment lab = ring_with(
      "overrides: [{ranks: 0, speed: 0.5, time: 400 ns}, {ranks: 0, speed: 1, time: 2 us}]",
      NetworkModel::flow);
  const NodeRef first = lab.compute(0, nanoseconds(1000));
  const NodeRef second = lab.compute(0, nanoseconds(1000));
  const NodeRef elsewhere = lab.compute(1, nanoseconds(1000));
  const Outcome outcome = lab.run();
  EXPECT_EQ(outcome.end(first), nanoseconds(400 + 2 * 600));
  EXPECT_EQ(outcome.end(second), nanoseconds(2000 + 800));
  EXPECT_EQ(outcome.end(elsewhere), nanoseconds(1000));
}

TEST(TimedChanges, TheEnginesAgreeOnRandomOnes) {
  std::map<std::string, std::uint64_t> hits;
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = random_experiment(seed);
    Random random(~seed);
    add_random_changes(random, microseconds(random.between(5, 40)), 0.4, experiment.cluster);
    const Outcome expected = experiment.run_plain();
    const Outcome fast = experiment.run_fast();
    ASSERT_EQ(difference(expected, experiment.run_fast(some_fast_paths(0))), "");
    ASSERT_EQ(difference(expected, fast), "");
    ASSERT_EQ(difference(expected, experiment.run_fast(some_fast_paths(mix_bits(seed)), seed + 1)),
              "");
    hits["finished"] += expected.error.empty() ? 1 : 0;
    hits["cut"] += expected.error.find("can never end") != std::string::npos ? 1 : 0;
    hits["rerouted"] += fast.counters.rerouted_transfers > 0 ? 1 : 0;
    hits["reused"] += fast.counters.reused_collectives > 0 ? 1 : 0;
    hits["resumed"] += fast.counters.resumed_collectives > 0 ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  for (const auto& [name, count] : hits) {
    EXPECT_GT(count, seed_count() / 50) << name;
  }
}

}  // namespace
}  // namespace rankcast::test
