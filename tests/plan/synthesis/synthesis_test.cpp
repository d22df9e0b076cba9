#include <gmock/gmock.h>

#include <bit>

#include "base/random.h"
#include "cluster/finish.h"
#include "cluster/shapes.h"
#include "plan/synthesis/bounds.h"
#include "plan/synthesis/cuts.h"
#include "plan/synthesis/forest.h"
#include "plan/synthesis/greedy.h"
#include "plan/synthesis/route_program.h"
#include "plan/synthesis/sketch.h"
#include "plan/verify.h"
#include "support/plans.h"
#include "support/seeds.h"

namespace rankcast::synthesis {
namespace {

/// Connected, with up to three switches. With `lopsided`, a cable's two directions differ.
Cluster random_cluster(std::uint64_t seed, bool lopsided) {
  Random random(seed);
  Cluster cluster{.name = "random", .routing = seed % 2 == 0 ? Routing::ecmp : Routing::spray};
  for (auto gpus = random.between(2, 6); gpus > 0; --gpus) {
    add_gpu(cluster, "gpu", cluster.gpus.size());
  }
  for (auto switches = random.below(4); switches > 0; --switches) {
    add_switch(cluster, "switch");
  }
  const std::size_t size = cluster.devices.size();
  const auto join = [&](std::size_t a, std::size_t b) {
    const auto draw = [&] { return Cable{gigabytes_per_second(random.between(1, 40))}; };
    const Cable cable = draw();
    add_link(cluster, DeviceId(a), DeviceId(b), cable);
    add_link(cluster, DeviceId(b), DeviceId(a), lopsided ? draw() : cable);
  };
  for (std::size_t device = 1; device < size; ++device) {
    join(device, random.below(device));
    if (const std::size_t other = random.below(size); other != device) {
      join(device, other);
    }
  }
  Warnings warnings;
  finish_cluster(cluster, warnings);
  return cluster;
}

/// A problem whose every offered plan is proved and executed. Each is told to be slow, so that
/// the synthesizer goes on to offer all its other forms.
Problem checked_problem(const Cluster& cluster, Collective collective, Bytes size, int& offers) {
  const auto check = [&offers](plan::Plan&& plan) {
    ++offers;
    const plan::Verdict verdict = plan::verify(plan);
    EXPECT_EQ(verdict.describe(), "");
    EXPECT_THAT(verdict.warnings, testing::IsEmpty());
    EXPECT_FALSE(verdict.hang);
    EXPECT_TRUE(plan::computes_its_collective(plan, plan.chunks, 1, false));
    return time_limit;
  };
  return {.cluster = cluster, .collective = collective, .size = size, .offer = check};
}

TEST(Cuts, TheOptimumEqualsASearchOfEveryCut) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Cluster cluster = random_cluster(seed, seed % 3 == 0);
    const RateGraph graph = rate_graph_of(cluster, false);
    const std::uint32_t ranks = (1U << cluster.gpus.size()) - 1;
    Fraction least{unlimited_flow};
    for (std::uint32_t inside = 0; inside < 1U << graph.nodes; ++inside) {
      Fraction rate{0, std::popcount(inside & ranks)};
      for (const auto& [from, to, bandwidth] : graph.edges) {
        rate.numerator += (inside >> from & 1) > (inside >> to & 1) ? bandwidth.count() : 0;
      }
      least = (inside & ranks) != 0 && (inside & ranks) != ranks ? std::min(least, rate) : least;
    }
    const Fraction found = broadcast_rate(graph);
    EXPECT_FALSE(found < least || least < found) << "seed " << seed;
  }
}

TEST(Cuts, WholeTreesLoseWhatDoesNotDivide) {
  // Each GPU takes in 300 + 25 GB/s from 15 others. One tree each must fit 15 times into the two
  // links: 14 + 1 at 300/14 GB/s. With 13 trees, 180 + 15 fit exactly.
  const Cluster cluster =
      make_fat_tree(16, {.cable = {gigabytes_per_second(25)}}, {8, {gigabytes_per_second(300)}});
  const RateGraph graph = rate_graph_of(cluster, false);
  const Fraction optimum = broadcast_rate(graph);
  EXPECT_DOUBLE_EQ(optimum.value(), 325e9 / 15);
  EXPECT_DOUBLE_EQ(tree_rate(graph, 1, optimum).value(), 300e9 / 14);
  EXPECT_DOUBLE_EQ(tree_rate(graph, 13, optimum).value(), 325e9 / 15 / 13);
}

TEST(Bounds, FollowFromTheTightestCut) {
  const Cluster ring = make_ring(4, {gigabytes_per_second(1), nanoseconds(100)});
  const auto bound = [&](Collective collective, std::int64_t bytes) {
    return to_nanoseconds(lower_bound({ring, collective, Bytes(bytes)}));
  };
  EXPECT_NEAR(bound(Collective::all_gather, 4000), 3000.0 / 2 + 100, 0.01);
  EXPECT_NEAR(bound(Collective::broadcast, 4000), 4000.0 / 2 + 100, 0.01);
  EXPECT_NEAR(bound(Collective::all_reduce, 4000), 6 * 4000.0 / 8 + 100, 0.01);
  EXPECT_NEAR(bound(Collective::alltoall, 4000), 4 * 1000.0 / 2 + 100, 0.01);
  EXPECT_NEAR(bound(Collective::all_gather, 4), 200, 0.01);
}

TEST(Synthesizers, OfferOnlyCorrectPlansOnRandomClusters) {
  using enum Collective;
  for (std::uint64_t seed = 0; seed < test::seed_count(24); ++seed) {
    SCOPED_TRACE(seed);
    const Cluster cluster = random_cluster(seed, seed % 3 == 0);
    for (const Collective collective :
         {all_gather, reduce_scatter, all_reduce, alltoall, broadcast, reduce}) {
      int offers = 0;
      Problem problem =
          checked_problem(cluster, collective, seed % 4 < 2 ? kibibytes(4) : mebibytes(1), offers);
      problem.chunks = 1 + seed % 5;
      problem.root = has_root(collective) ? 1 : 0;
      synthesize_greedy(problem);
      EXPECT_GT(std::exchange(offers, 0), 0);
      if (forest_implements(collective)) {
        const Forest forest = synthesize_forest(problem, seed % 8 != 0);
        EXPECT_LE(forest.packed_algbw, forest.optimal_algbw * (1 + 1e-9));
        EXPECT_GT(std::exchange(offers, 0), 0);
      }
      if (sketch_implements(collective) && seed < 8) {
        Warnings warnings;
        synthesize_from_sketch(problem, {.preference = static_cast<Preference>(seed % 5)}, 60,
                               warnings);
        EXPECT_GT(offers, 0);
        EXPECT_THAT(warnings.messages(), testing::IsEmpty());
      }
    }
  }
}

TEST(Solver, BalancesRoutesThatAllGoOneWay) {
  // Opposite ranks of a ring of 4 start by going upwards, which puts 3 chunks on each upward link.
  // The 16 crossings can be spread as 2 on each of the 8 links.
  const Cluster ring = make_ring(4);
  const Problem problem{ring, Collective::alltoall, mebibytes(4)};
  const RoutingTask task{problem,
                         std::make_shared<HopGraph>(ring, find_hops(ring, Density::every_pair))};
  std::vector<ChunkRoute> start;
  for (std::uint32_t from = 0; from < 4; ++from) {
    const auto hop = [&](std::uint32_t rank, int way) {
      return task.graph->leaving(rank % 4)[way];
    };
    start.push_back({from * 4 + (from + 1) % 4, {hop(from, 0)}});
    start.push_back({from * 4 + (from + 2) % 4, {hop(from, 0), hop(from + 1, 0)}});
    start.push_back({from * 4 + (from + 3) % 4, {hop(from, 1)}});
  }
  Warnings warnings;
  std::vector<int> loads(8);
  for (const ChunkRoute& route : solve_routes(task, start, 60, warnings)) {
    for (const std::uint32_t hop : route.hops) {
      ++loads[hop];
    }
  }
  EXPECT_THAT(loads, testing::Each(2));
}

}  // namespace
}  // namespace rankcast::synthesis
