#include "compat/astra/planner.h"

#include <gmock/gmock.h>

#include "base/random.h"
#include "cluster/shapes.h"
#include "compat/astra/native_plan.h"
#include "engine/fast/engine.h"
#include "engine/reference/reference.h"
#include "results/analysis/accounting.h"
#include "support/seeds.h"

namespace rankcast::astra {
namespace {

using testing::Each;
using testing::ElementsAre;

/// One collective on fully connected ranks. A message of m bytes takes 100 + m ns, and reducing it
/// takes 3 x floor(m / 100) ns.
struct Study {
  Collective collective = Collective::all_reduce;
  std::vector<Implementation> algorithms{Implementation{}};
  NetworkOptions options{.dimensions = {4}};
  System system{.endpoint_delay_ns = 20, .memory_gb_per_second = 100};
  std::int64_t bytes = 4200;
  std::vector<Rank> members;  ///< Empty for all.
  std::vector<std::int64_t> start_ns;
  bool fix_queue_order = true;
  bool reference = true;

  std::vector<std::int64_t> finish_ns() {
    const Cluster cluster = make_full(options.ranks(), {gigabytes_per_second(1), nanoseconds(100)});
    system.collectives[collective].by_dimension = algorithms;
    Group group{.members = members};
    for (std::uint32_t rank = 0; members.empty() && rank < options.ranks(); ++rank) {
      group.members.emplace_back(rank);
    }
    Warnings warnings;
    Flaws flaws("", warnings);
    AstraPlanner planner(system, cluster,
                         {.network = options,
                          .selection = {.least_for_outline = 2},
                          .fix_queue_order = fix_queue_order},
                         flaws, warnings);
    Accounting accounting(options.ranks());
    simulate(cluster, group, planner, accounting);

    std::vector<std::int64_t> times;
    times.reserve(group.members.size());
    for (const Rank rank : group.members) {
      times.push_back(accounting.of(rank).finish.count() / 1000);
    }
    return times;
  }

  void simulate(const Cluster& cluster, const Group& group, Planner& planner,
                Observer& observer) const {
    auto program = std::make_shared<Program>();
    program->append(
        {.kind = NodeKind::collective, .bytes = Bytes(bytes), .collective = collective});
    std::vector<RankProgram> rank_programs;
    rank_programs.reserve(group.members.size());
    for (const Rank rank : group.members) {
      rank_programs.push_back(
          {.rank = rank,
           .program = program,
           .groups = {GroupId(0)},
           .costs = std::make_shared<const std::vector<Time>>(1, no_time),
           .start = nanoseconds(start_ns.empty() ? 0 : start_ns[rank.index()])});
    }
    const Rules rules{
        .network = options.congestion_aware ? NetworkModel::store_forward : NetworkModel::ideal,
        .one_communication_slot = true,
        .rendezvous = false,
        .whole_nanoseconds = true};
    if (reference) {
      run_reference(cluster, {&group, 1}, rank_programs, rules, planner, observer);
      return;
    }
    Engine engine(cluster, planner, observer, {.rules = rules});
    engine.add_group(group);
    for (const RankProgram& rank_program : rank_programs) {
      engine.submit(rank_program);
    }
    engine.run_to_end();
  }
};

constexpr std::int64_t e = 20;
constexpr std::int64_t message(std::int64_t bytes) { return 100 + bytes; }
constexpr std::int64_t reduction(std::int64_t bytes) { return 3 * (bytes / 100); }
constexpr std::int64_t x = message(1050);
constexpr std::int64_t r = reduction(1050);

std::vector<std::int64_t> finish_of(Collective collective, Implementation algorithm) {
  return Study{.collective = collective, .algorithms = {algorithm}}.finish_ns();
}

TEST(AstraPlans, RingHasItsClosedForms) {
  EXPECT_THAT(finish_of(Collective::all_reduce, {}), Each(e + 6 * (x + e) + 3 * r));
  EXPECT_THAT(finish_of(Collective::reduce_scatter, {}), Each(e + 3 * (x + e + r)));
  EXPECT_THAT(finish_of(Collective::all_gather, {}), Each(e + 3 * (message(4200) + e)));
  EXPECT_THAT(finish_of(Collective::alltoall, {}), Each(e + 6 * (x + e)));
}

TEST(AstraPlans, DirectHasItsClosedForms) {
  const Implementation direct{Algorithm::direct};
  EXPECT_THAT(finish_of(Collective::all_reduce, direct), Each(3 * e + 2 * x + r));
  EXPECT_THAT(finish_of(Collective::reduce_scatter, direct), Each(2 * e + x + r));
  EXPECT_THAT(finish_of(Collective::all_gather, direct), Each(2 * e + message(4200)));
  EXPECT_THAT(finish_of(Collective::alltoall, direct), Each(2 * e + x));
}

TEST(AstraPlans, AWindowLimitsTheMessagesUnderWay) {
  EXPECT_THAT(finish_of(Collective::alltoall, {Algorithm::direct, 1}), Each(e + 3 * (x + e)));
  EXPECT_THAT(finish_of(Collective::alltoall, {Algorithm::direct, 2}), Each(e + 2 * (x + e)));
}

TEST(AstraPlans, HalvingDoublingReducesOnlyTheNextMessage) {
  const Implementation halving{Algorithm::halving_doubling};
  const std::int64_t messages = message(2100) + message(1050);
  EXPECT_THAT(finish_of(Collective::reduce_scatter, halving), Each(3 * e + messages + r));
  EXPECT_THAT(finish_of(Collective::all_reduce, halving), Each(5 * e + 2 * messages + r));
  EXPECT_THAT(finish_of(Collective::all_gather, halving),
              Each(3 * e + message(4200) + message(8400)));
}

TEST(AstraPlans, TheTreeEndsAtTheRootFirst) {
  // Member 3 is the root, above member 1, above the leaves 0 and 2.
  const std::int64_t hop = message(4200) + e + reduction(4200);
  const std::int64_t leaf = e + 3 * hop + message(4200) + e;
  EXPECT_THAT(finish_of(Collective::all_reduce, {Algorithm::double_binary_tree}),
              ElementsAre(leaf, e + 3 * hop, leaf, e + 2 * hop));
}

TEST(AstraPlans, ASubgroupPaysTenNanosecondsAndReducesTwice) {
  Study study{.algorithms = {{Algorithm::direct}},
              .options = {.dimensions = {8}},
              .members = {Rank(6), Rank(1), Rank(4), Rank(3)}};
  EXPECT_THAT(study.finish_ns(), Each(30 + 2 * x + 2 * r));
}

TEST(AstraPlans, ChunksArePaddedAndRunInWaves) {
  // 8,401 bytes in two splits make three chunks of 4,200.
  Study study{.collective = Collective::alltoall, .bytes = 8401};
  study.system.splits = 2;
  const std::int64_t chunk = e + 6 * (x + e);
  EXPECT_THAT(study.finish_ns(), Each(3 * chunk));
  study.system.active_chunks = 2;
  EXPECT_THAT(study.finish_ns(), Each(2 * chunk));
}

TEST(AstraPlans, DimensionsFormAPipeline) {
  Study study{.algorithms = {{}, {}}, .options = {.dimensions = {2, 2}}, .bytes = 8400};
  study.system.splits = 2;
  const std::int64_t whole = 3 * e + 2 * message(2100) + reduction(2100);
  EXPECT_THAT(study.finish_ns(), Each(3 * whole));

  study.system.local_bandwidth_aware = true;
  const std::int64_t gather = 2 * e + message(2100);
  const std::int64_t scatter = gather + reduction(2100);
  const std::int64_t upper = 3 * e + 2 * x + r;
  ASSERT_GT(upper, scatter);
  EXPECT_THAT(study.finish_ns(), Each(scatter + 2 * upper + gather));
}

TEST(AstraPlans, AHandshakePrecedesEachPayload) {
  Study study{.collective = Collective::reduce_scatter,
              .options = {.dimensions = {4}, .handshakes = true}};
  EXPECT_THAT(study.finish_ns(), Each(e + 3 * (message(8192) + x + e + r)));
}

TEST(AstraPlans, AMemberDoesNotWaitForItsOwnMessage) {
  // The late member finds its input there already.
  Study study{
      .collective = Collective::all_gather, .options = {.dimensions = {2}}, .start_ns = {0, 9000}};
  EXPECT_THAT(study.finish_ns(), ElementsAre(9000 + 2 * e + message(4200), 9000 + 2 * e));
}

Study random_study(Random& random) {
  Study study{.collective = static_cast<Collective>(random.below(4)), .algorithms = {}};
  study.options = {.queues_per_dimension = random.chance(0.2) ? 2U : 1U,
                   .congestion_aware = random.chance(0.4),
                   .handshakes = random.chance(0.2)};
  const std::int64_t dimensions = random.between(1, 3);
  for (std::int64_t dimension = 0; dimension < dimensions; ++dimension) {
    study.options.dimensions.push_back(dimensions < 3 && random.chance(0.5) ? 4 : 2);
    const auto algorithm = static_cast<Algorithm>(random.below(4));
    const bool missing =
        algorithm == Algorithm::halving_doubling && study.collective == Collective::alltoall;
    study.algorithms.push_back(
        {missing ? Algorithm::ring : algorithm, static_cast<std::uint32_t>(random.below(3))});
  }
  study.system.splits = static_cast<std::uint32_t>(random.between(1, 5));
  study.system.active_chunks = static_cast<std::uint32_t>(random.between(1, 3));
  study.system.local_bandwidth_aware = random.chance(0.5);
  study.bytes = random.between(1000, 50'000);
  const std::int64_t skew = random.chance(0.7) ? 20'000 : 0;
  for (std::uint32_t rank = 0; rank < study.options.ranks(); ++rank) {
    study.start_ns.push_back(random.between(0, skew));
  }
  return study;
}

/// As in ASTRA-sim, ranks whose queues fill in different orders can wait for one another.
std::vector<std::int64_t> finish_unless_deadlocked(Study& study) {
  try {
    return study.finish_ns();
  } catch (const Error&) {
    return {};
  }
}

TEST(AstraPlans, FixedOrderOnTheFastEngineEqualsCompetingChunksOnTheReference) {
  int finished = 0;
  for (std::uint64_t seed = 0; seed < test::seed_count(400); ++seed) {
    Random random(seed);
    Study plain = random_study(random);
    Study fast = plain;
    plain.fix_queue_order = false;
    fast.reference = false;
    const auto times = finish_unless_deadlocked(plain);
    ASSERT_EQ(finish_unless_deadlocked(fast), times) << "seed " << seed;
    finished += times.empty() ? 0 : 1;
  }
  if (test::has_few_seeds()) {
    return;
  }
  EXPECT_GT(finished, 360);
}

TEST(AstraPlans, ALargeRingIsOneShortLane) {
  const System system{.splits = 64};
  std::vector<Rank> members(100'000);
  for (std::uint32_t rank = 0; rank < members.size(); ++rank) {
    members[rank] = Rank(rank);
  }
  const Implementation ring;
  const ChunkPhases chunk_phases =
      RecipeMaker(system, {.dimensions = {100'000}})
          .make(Collective::all_reduce, gibibytes(1), members, 1, {&ring, 1});
  const plan::Plan plan =
      native_plan(chunk_phases, fastest_form(chunk_phases, /*shared_links=*/true));
  ASSERT_EQ(plan.roles.size(), 1);
  ASSERT_EQ(plan.roles[0].lanes.size(), 1);
  EXPECT_EQ(plan.roles[0].lanes[0].steps.size(), 1);
}

}  // namespace
}  // namespace rankcast::astra
