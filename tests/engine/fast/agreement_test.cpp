// Seeded comparisons of the fast engine with the reference. RANKCAST_SEEDS asks for more of them.

#include <gtest/gtest.h>

#include "cluster/shapes.h"
#include "engine/fast/experiment.h"
#include "engine/fast/random_experiment.h"
#include "engine/fast/schedules.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

TEST(Agreement, HoldsToThePicosecondWithEachShortcutAndInAnyOrder) {
  WorkCounters hits;
  std::uint64_t finished = 0;
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = random_experiment(seed);
    const Outcome expected = experiment.run_plain();
    const Outcome fast = experiment.run_fast();
    ASSERT_EQ(difference(expected, experiment.run_fast(some_fast_paths(0))), "");
    ASSERT_EQ(difference(expected, fast), "");
    ASSERT_EQ(difference(expected, experiment.run_fast({}, seed + 1)), "");
    const FastPaths some = some_fast_paths(mix_bits(seed));
    ASSERT_EQ(difference(expected, experiment.run_fast(some, seed + 2)), "");
    // With every send in the network, propagation gives way to a component solve more often.
    const Outcome networked = experiment.run_fast({.lone_sends = false});
    ASSERT_EQ(difference(expected, networked), "");
    hits.component_solves += networked.counters.component_solves;
    finished += expected.error.empty() ? 1 : 0;
    hits.reused_collectives += fast.counters.reused_collectives;
    hits.disturbed_collectives += fast.counters.disturbed_collectives;
    hits.run_ahead_collectives += fast.counters.run_ahead_collectives;
    hits.skipped_passes += fast.counters.skipped_passes;
    hits.propagated_solves += fast.counters.propagated_solves;
    hits.bundled_transfers += fast.counters.bundled_transfers;
    hits.resumed_collectives += fast.counters.resumed_collectives;
    hits.lone_sends += fast.counters.lone_sends;
    hits.component_solves += fast.counters.component_solves;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(finished, seed_count() * 3 / 4);
  for (const auto& [name, count] : {std::pair("reused", hits.reused_collectives),
                                    {"disturbed", hits.disturbed_collectives},
                                    {"run ahead", hits.run_ahead_collectives},
                                    {"skipped", hits.skipped_passes},
                                    {"propagated", hits.propagated_solves},
                                    {"component", hits.component_solves},
                                    {"bundled", hits.bundled_transfers},
                                    {"resumed", hits.resumed_collectives},
                                    {"lone sends", hits.lone_sends}}) {
    EXPECT_GT(count, seed_count() / 40) << name;
  }
}

TEST(Agreement, HoldsWhileStepsAndLinksAreObserved) {
  for (std::uint64_t seed = 0; seed < seed_count() / 4; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = random_experiment(seed);
    OutputSinks recorder;
    recorder.detailed = true;
    ASSERT_EQ(difference(experiment.run_fast(), experiment.run_fast(recorder, {}, 0)), "");
    for (const LinkEvent& event : recorder.link_events) {
      ASSERT_TRUE(experiment.rules.network == NetworkModel::ideal ||
                  event.rate <= experiment.cluster.links[event.link.index()].bandwidth);
    }
  }
}

TEST(Agreement, ADelayOfAllRanksShiftsEveryTimeAlike) {
  for (std::uint64_t seed = 0; seed < seed_count() / 4; ++seed) {
    Experiment experiment = random_experiment(seed);
    Outcome expected = experiment.run_fast();
    const Time delay = seed % 2 == 0 ? picoseconds(1) : milliseconds(3'600'000);
    for (Time& start : experiment.starts) {
      start += delay;
    }
    for (auto& [node, times] : expected.times) {
      for (std::int64_t& time : times) {
        time += time < 0 ? 0 : delay.count();
      }
    }
    ASSERT_EQ(difference(expected, experiment.run_fast()), "") << "seed " << seed;
  }
}

TEST(Agreement, HoldsForAForeignSendAtEveryStepBoundary) {
  for (const NetworkModel model : {NetworkModel::flow, NetworkModel::store_forward}) {
    // A step is 1000 ns on the wire and 100 ns of latency.
    for (std::int64_t boundary = 0; boundary <= 12; ++boundary) {
      for (const std::int64_t offset : {-1, 0, 1}) {
        const Time at = nanoseconds(boundary / 2 * 1100 + boundary % 2 * 1000) + Time(offset);
        Experiment experiment(make_ring(4, {gigabytes_per_second(1), nanoseconds(100)}));
        experiment.rules.network = model;
        const GroupId all = experiment.add_group({0, 1, 2, 3});
        const std::int64_t ring = experiment.add_schedule(ring_schedule(4, 6, Bytes(1000)));
        for (std::uint32_t rank = 0; rank < 4; ++rank) {
          experiment.collective(rank, all, ring);
        }
        experiment.send(1, 2, Bytes(700), {experiment.compute(1, std::max(at, Time()))});
        const WorkCounters counters = experiment.run().counters;
        EXPECT_EQ(counters.reused_collectives, 1);
        EXPECT_EQ(counters.disturbed_collectives, at < nanoseconds(6600) ? 1 : 0);
      }
    }
  }
}

}  // namespace
}  // namespace rankcast::test
