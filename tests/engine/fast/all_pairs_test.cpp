// Patterns of all pairs, timed by their classes, against the reference engine's pair by pair.

#include "plan/all_pairs.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "base/random.h"
#include "cluster/finish.h"
#include "cluster/shapes.h"
#include "engine/fast/experiment.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

constexpr Cable pair_cable{gigabytes_per_second(1), nanoseconds(100)};

/// Each round waits `pause`, sends to all, and waits until all has left and arrived.
plan::Schedule pair_pattern(const Cluster& cluster, const std::vector<std::uint32_t>& ranks,
                            std::int64_t rounds, const plan::Path& between_nodes) {
  plan::Schedule pattern{.members = static_cast<std::uint32_t>(ranks.size())};
  std::map<std::uint32_t, std::vector<std::uint32_t>> nodes;
  for (std::uint32_t member = 0; member < ranks.size(); ++member) {
    nodes[cluster.gpus[ranks[member]].node].push_back(member);
  }
  for (const auto& [node, members] : nodes) {
    pattern.member_sets.push_back(members);
  }
  pattern.paths = {{.to = plan::peers_in_node}, between_nodes};
  pattern.paths[1].to = plan::peers_in_other_nodes;
  for (std::uint32_t round = 0; round < rounds; ++round) {
    pattern.counters.push_back(0);
    pattern.ops.push_back({.amount = 50'000});
    for (const std::uint32_t path : {0, 1}) {
      pattern.ops.push_back({.kind = plan::OpKind::transfer,
                             .counter = round,
                             .sent_counter = round,
                             .target = path,
                             .amount = 1000});
    }
    pattern.ops.push_back(
        {.kind = plan::OpKind::acquire, .counter = round, .amount = 2 * (pattern.members - 1)});
  }
  pattern.lanes = {{0, 0, static_cast<std::uint32_t>(pattern.ops.size())}};
  return pattern;
}

Cluster random_pair_cluster(Random& random) {
  const ShapeNodes nodes{static_cast<std::uint32_t>(random.between(1, 2)),
                         {gigabytes_per_second(3), nanoseconds(10)}};
  const auto gpus = static_cast<std::uint32_t>(2 * random.between(4, 9));
  const FatTree tree{.cable = pair_cable,
                     .ports_per_leaf = static_cast<std::uint32_t>(2 * random.between(1, 3)),
                     .leaves_per_pod = random.chance(0.5) ? 0U : 2U,
                     .oversubscription = static_cast<double>(random.between(1, 2))};
  Cluster cluster =
      random.chance(0.2) ? make_switch(gpus, pair_cable) : make_fat_tree(gpus, tree, nodes);
  if (random.chance(0.15)) {
    cluster.routing = Routing::ecmp;
  }
  Warnings ignored;
  finish_cluster(cluster, ignored);
  if (random.chance(0.3)) {
    cluster.links[random.below(cluster.links.size())].latency += nanoseconds(33);
  }
  return cluster;
}

TEST(AllPairs, TimedByClassesAgreeWithTheReference) {
  std::uint64_t folded = 0;
  std::uint64_t disturbed = 0;
  const std::uint64_t seeds = seed_count() / 8;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    Experiment experiment(random_pair_cluster(random));
    experiment.rules.network = random.chance(0.8) ? NetworkModel::flow : NetworkModel::ideal;
    std::vector<std::uint32_t> ranks(experiment.cluster.gpus.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    if (random.chance(0.3)) {
      random.shuffle(ranks);
    }
    ranks.resize(ranks.size() - random.between(0, 1));
    const GroupId all = experiment.add_group(ranks);
    const plan::Path between{.extra_latency = nanoseconds(random.between(0, 1) * 700),
                             .rate_limit = random.chance(0.6) ? Rate::max() : Rate(70'000'000)};
    const std::int64_t tag = experiment.add_schedule(
        pair_pattern(experiment.cluster, ranks, random.between(1, 2), between));
    for (const std::uint32_t rank : ranks) {
      experiment.collective(rank, all, tag);
    }
    if (random.chance(0.3)) {
      experiment.send(0, 5, Bytes(2000), {experiment.compute(0, nanoseconds(3000))});
    }
    const WorkCounters counters = experiment.run().counters;
    folded += counters.folded_exchanges;
    disturbed += counters.folded_exchanges * counters.disturbed_collectives;
  }
  EXPECT_GT(folded, seeds / 2);
  EXPECT_GT(disturbed, seeds / 20);
}

TEST(AllPairs, OnOneSwitchAreOneTransfer) {
  // Each link carries 511 messages of 1000 ns at once, and a route has two links.
  Experiment experiment(make_switch(512, pair_cable));
  std::vector<std::uint32_t> ranks(512);
  std::iota(ranks.begin(), ranks.end(), 0);
  const GroupId all = experiment.add_group(ranks);
  const std::int64_t tag = experiment.add_schedule(pair_pattern(experiment.cluster, ranks, 1, {}));
  NodeRef last;
  for (const std::uint32_t rank : ranks) {
    last = experiment.collective(rank, all, tag);
  }
  const Outcome outcome = experiment.run_fast();
  // The share is 10^9 / 511 rounded down, or 1,956,947 B/s.
  EXPECT_EQ(outcome.end(last), nanoseconds(50 + 200) + Time(511'000'043));
  EXPECT_LE(outcome.counters.transfers, 1);
  EXPECT_EQ(outcome.link_bytes.at(700), 511'000);
}

}  // namespace
}  // namespace rankcast::test
