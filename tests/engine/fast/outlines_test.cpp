// Outlines of the built-in plans, timed by their classes, against the reference engine's run of
// every message.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "base/random.h"
#include "cluster/load/load_cluster.h"
#include "engine/fast/experiment.h"
#include "plan/builtin/selector.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

std::string any_of(Random& random, const std::vector<std::string>& choices) {
  return choices[random.below(choices.size())];
}

std::vector<std::uint32_t> first_ranks(std::size_t count) {
  std::vector<std::uint32_t> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

/// One collective of these ranks, with an outline if its plan has a symmetry.
Experiment outline_experiment(Cluster cluster, const std::vector<std::uint32_t>& ranks,
                              const std::string& algorithm, Collective collective, Bytes input) {
  Experiment experiment(std::move(cluster));
  const GroupId id = experiment.add_group(ranks);
  Warnings ignored;
  collectives::Selector selector(
      experiment.cluster,
      {.algorithm = collectives::parse_algorithm(algorithm, ""), .least_for_outline = 2}, ignored);
  const Node node{.kind = NodeKind::collective, .bytes = input, .collective = collective};
  const std::int64_t tag =
      experiment.add_schedule(*selector.schedule({id, experiment.groups[id.index()], node, {}}));
  for (const std::uint32_t rank : ranks) {
    experiment.collective(rank, id, tag);
  }
  return experiment;
}

Cluster cluster_named(const std::string& spec) {
  Warnings ignored;
  return load_cluster({.spec = spec}, ignored);
}

Collective any_symmetric_collective(Random& random) {
  using enum Collective;
  constexpr std::array all{all_reduce, all_gather, reduce_scatter, alltoall, barrier};
  return all[random.below(all.size())];
}

struct OutlineCounts {
  std::uint64_t folded = 0;
  std::uint64_t disturbed = 0;
  std::uint64_t queued = 0;  ///< Folded under store-forward.
};

/// Some runs get a slower link, finite copies, or a send that disturbs the collective.
void compare_outline(Random& random, const std::string& spec, const std::string& algorithm,
                     Collective collective, bool may_be_partial, OutlineCounts& counts) {
  SCOPED_TRACE(fmt::format("{} by {} on {}", name_of(collective), algorithm, spec));
  Cluster cluster = cluster_named(spec);
  if (random.chance(0.15)) {
    cluster.links[random.below(cluster.links.size())].latency += nanoseconds(33);
  }
  if (random.chance(0.3)) {
    cluster.costs.reduce_rate = gigabytes_per_second(70);
    cluster.costs.copy_rate = random.chance(0.5) ? Rate::max() : gigabytes_per_second(3);
  }
  std::vector<std::uint32_t> ranks = first_ranks(cluster.gpus.size());
  if (may_be_partial && random.chance(0.3)) {
    random.shuffle(ranks);
  }
  ranks.resize(ranks.size() - (may_be_partial ? random.between(0, 1) : 0));
  Experiment experiment = outline_experiment(std::move(cluster), ranks, algorithm, collective,
                                             Bytes(random.between(1, 300'000)));
  const NetworkModel other =
      may_be_partial || random.chance(0.3) ? NetworkModel::ideal : NetworkModel::store_forward;
  experiment.rules.network = random.chance(may_be_partial ? 0.9 : 0.5) ? NetworkModel::flow : other;
  if (random.chance(0.2)) {
    experiment.send(0, 2, Bytes(20'000), {experiment.compute(0, nanoseconds(700))});
  }
  const WorkCounters counters = experiment.run().counters;
  counts.folded += counters.folded_exchanges;
  counts.queued +=
      experiment.rules.capabilities().stores_and_forwards ? counters.folded_exchanges : 0;
  counts.disturbed += counters.folded_exchanges * counters.disturbed_collectives;
}

TEST(Outlines, UnderTwinPartsAgreeWithTheReference) {
  OutlineCounts counts;
  const std::uint64_t seeds = seed_count() / 6;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const std::string tree =
        fmt::format("fat-tree:{},leaf={},pod=2,oversubscription={},gpus-per-node={},routing={}",
                    2 * random.between(4, 9), 2 * random.between(1, 3), random.between(1, 2),
                    random.between(1, 2), random.chance(0.15) ? "ecmp" : "spray");
    compare_outline(random, random.chance(0.2) ? "switch:11" : tree, "direct",
                    any_symmetric_collective(random), true, counts);
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(counts.folded, seeds / 2);
  EXPECT_GT(counts.disturbed, 0);
}

TEST(Outlines, OfTheLibrarysExchangeAgreeWithTheReference) {
  OutlineCounts counts;
  const std::uint64_t seeds = seed_count() / 20;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const std::string spec = fmt::format("{}:gpus-per-node={},nodes={},leaf=2",
                                         any_of(random, {"dgx-h100", "aws-p4d", "mi300x"}),
                                         2 * random.between(1, 2), random.between(4, 6));
    compare_outline(random, spec, random.chance(0.7) ? "auto" : "direct", Collective::alltoall,
                    true, counts);
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(counts.folded, seeds / 2);
}

TEST(Outlines, UnderShiftsAgreeWithTheReference) {
  OutlineCounts counts;
  const std::uint64_t seeds = seed_count() / 2;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const std::string spec =
        any_of(random, {"ring:4", "ring:7", "ring:8", "full:6", "switch:8", "torus:4x3",
                        "torus:2x4x2", "torus:4x4,bandwidth=50GB/s:20GB/s", "mesh:3x3",
                        "fat-tree:2x2x3", "dragonfly:2x2x3", "fat-tree:4x4,oversubscription=2",
                        "fat-tree:16,leaf=8,gpus-per-node=4"});
    const auto method = [&] {
      return any_of(random, {"ring", "multi-ring", "direct", "pairwise:2", "bruck", "auto",
                             "halving-doubling"});
    };
    std::string algorithm = any_of(random, {"", "", "hierarchical:", "pipelined:", "rotated:"});
    algorithm += algorithm.empty() ? "" : method() + ",";
    algorithm += method();
    compare_outline(random, spec, algorithm, any_symmetric_collective(random), false, counts);
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(counts.folded, seeds / 5);
  EXPECT_GT(counts.queued, seeds / 50);
  EXPECT_GT(counts.disturbed, 0);
}

TEST(Outlines, AnExchangeOnOneSwitchIsOneTransfer) {
  // Each link carries 511 messages of 1000 ns at once, and a route has two links.
  Experiment experiment =
      outline_experiment(cluster_named("switch:512,bandwidth=1GB/s,latency=100ns"),
                         first_ranks(512), "direct", Collective::alltoall, Bytes(512'000));
  const Outcome outcome = experiment.run_fast();
  // The share is 10^9 / 511 rounded down, or 1,956,947 B/s.
  EXPECT_EQ(outcome.end({RankProgramId(77), 0}), nanoseconds(200) + Time(511'000'043));
  EXPECT_LE(outcome.counters.transfers, 1);
  EXPECT_EQ(outcome.link_bytes.at(700), 511'000);
}

}  // namespace
}  // namespace rankcast::test
