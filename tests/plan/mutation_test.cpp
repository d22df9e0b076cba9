#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "plan/verify.h"
#include "support/plans.h"

namespace rankcast::plan {
namespace {

constexpr std::uint32_t trio = 3;

Expr ahead(std::int64_t places) { return (Expr::member() + places) % trio; }

Plan in_place_sum(std::vector<std::vector<Step>> lanes, std::size_t semaphores) {
  Plan plan = uniform_plan(Collective::all_reduce, trio, trio, std::move(lanes));
  plan.in_place = true;
  plan.out_of_place = false;
  plan.roles[0].scratch_chunks = 4;
  plan.roles[0].semaphores.resize(semaphores);
  return plan;
}

/// A lane for each peer, and one that adds up.
Plan all_pairs() {
  const Operand mine = input(ahead(0));
  std::vector<std::vector<Step>> lanes;
  for (const int d : {1, 2}) {
    lanes.push_back({send(input(ahead(d)), connection(ahead(d))),
                     receive(connection(ahead(-d)), scratch(d)),
                     after(2, 1, send(mine, connection(ahead(d)))),
                     receive(connection(ahead(-d)), input(ahead(-d)))});
  }
  lanes.push_back({after(0, 1, reduce(scratch(1), mine)), after(1, 1, reduce(scratch(2), mine))});
  return in_place_sum(std::move(lanes), 0);
}

/// Two lanes stage halves of the input. Peers read it after a barrier and a shared semaphore.
Plan staged_loads() {
  const auto half = [](std::uint16_t index) {
    Step step = copy(input(0), scratch(0), trio);
    std::get<Move>(step.action).part = {index, 2};
    return step;
  };
  const Step sum = transfer(
      {scratch(0), at_peer(ahead(1), scratch(0)), at_peer(ahead(2), scratch(0))}, {input(0)}, trio);
  return in_place_sum({{half(0), barrier(0, 2), signal_peer(ahead(1), 0), signal_peer(ahead(2), 0),
                        wait_for(0, 2), sum},
                       {half(1), barrier(0, 2)}},
                      1);
}

/// Ports carry the terms, and packets the sums.
Plan ports_and_packets() {
  const Operand mine = input(ahead(0));
  std::vector<Step> terms;
  std::vector<Step> sums;
  for (const int d : {1, 2}) {
    terms.push_back(copy(input(ahead(d)), through_port(ahead(d), scratch(d - 1))));
    terms.push_back({Signal{d - 1, ahead(d), 0}});
    sums.push_back(copy(as_packets(scratch(d + 1)), input(ahead(-d))));
  }
  terms.insert(terms.end(), {wait_for(0), wait_for(1),
                             transfer({mine, scratch(0), scratch(1)},
                                      {mine, as_packets(at_peer(ahead(1), scratch(2))),
                                       as_packets(at_peer(ahead(2), scratch(3)))})});
  return in_place_sum({terms, sums}, 2);
}

void mutate_move(Move& move, Random& random) {
  std::vector<Operand>& side = random.chance(0.5) ? move.sources : move.destinations;
  if (side.empty()) {
    return;
  }
  const std::size_t which = random.below(side.size());
  if (random.chance(0.5)) {
    side[which].offset = random.between(0, trio - 1);
  } else if (random.chance(0.5) && side.size() > 1) {
    side.erase(side.begin() + which);
  } else {
    side[which].buffer = static_cast<Buffer>(random.below(3));
  }
}

/// Changes one step of one member.
Plan mutant_of(Plan plan, Random& random) {
  plan.roles.resize(plan.members, Role(plan.roles[0]));
  plan.role_of.resize(plan.members);
  std::iota(plan.role_of.begin(), plan.role_of.end(), 0);
  Role& role = plan.roles[random.below(plan.members)];
  std::vector<Step>& steps = role.lanes[random.below(role.lanes.size())].steps;
  Step& step = steps[random.below(steps.size())];
  const std::uint64_t choice = random.below(6);
  if (choice == 0) {
    step.action = std::monostate();
  } else if (choice == 1) {
    std::swap(step, steps[random.below(steps.size())]);
  } else if (choice == 2 && !step.after.empty()) {
    step.after.clear();
  } else if (choice == 3) {
    step.after = {{random.between(0, std::ssize(role.lanes) - 1), random.between(0, 1)}};
  } else if (auto* wait = std::get_if<Wait>(&step.action)) {
    wait->count = wait->count - 1;
  } else if (auto* move = std::get_if<Move>(&step.action)) {
    mutate_move(*move, random);
  }
  return plan;
}

bool some_schedule_fails(const Plan& plan, std::uint64_t schedules) {
  for (std::uint64_t seed = 0; seed < schedules; ++seed) {
    if (!computes_its_collective(plan, 2, seed, seed % 2 == 0)) {
      return true;
    }
  }
  return false;
}

std::vector<Plan> correct_plans() {
  return {ring_all_reduce(4), all_pairs(), staged_loads(), ports_and_packets()};
}

TEST(Execute, HandlesCountsThatTheChunksDoNotDivide) {
  for (const Plan& plan : correct_plans()) {
    ASSERT_EQ(verify(plan).describe(), "");
    EXPECT_TRUE(computes_its_collective(plan, 5, std::nullopt, true));
  }
  Plan gather = uniform_plan(Collective::all_gather, trio, 4 * trio,
                             {{loop(trio, {copy(at_peer(Expr::loop_index(), input(0)),
                                                output(Expr::loop_index() * 4), 4)})}});
  for (const std::size_t shard : {0, 1, 3, 4, 7, 101}) {
    EXPECT_TRUE(computes_its_collective(gather, shard, std::nullopt, false)) << shard;
  }
}

TEST(Mutation, TheVerifierAgreesWithExecutionOnRealNumbers) {
  int passed = 0;
  int wrong = 0;
  int races = 0;
  int races_seen = 0;
  const std::vector<Plan> originals = correct_plans();
  for (std::uint64_t seed = 0; seed < 1200; ++seed) {
    Random random(seed);
    const Plan mutant = mutant_of(originals[seed % originals.size()], random);
    const Verdict verdict = verify(mutant);
    if (verdict.correct()) {
      ++passed;
      ASSERT_FALSE(some_schedule_fails(mutant, 12)) << "seed " << seed;
    } else if (verdict.has(FaultKind::race)) {
      // A race can be harmless, as when both steps write the same value.
      ++races;
      races_seen += some_schedule_fails(mutant, 100) ? 1 : 0;
    } else {
      ++wrong;
      ASSERT_TRUE(some_schedule_fails(mutant, 100))
          << "seed " << seed << ": " << verdict.describe();
    }
  }
  EXPECT_GT(passed, 200);
  EXPECT_GT(wrong, 200);
  EXPECT_GT(races, 80);
  EXPECT_GT(races_seen, races * 9 / 10);
  RecordProperty("outcomes", testing::PrintToString(std::vector{passed, wrong, races, races_seen}));
}

}  // namespace
}  // namespace rankcast::plan
