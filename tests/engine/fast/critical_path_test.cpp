// The path tracker relies on how the engines order their events, so it is tested against them.

#include <gtest/gtest.h>

#include <algorithm>

#include "cluster/shapes.h"
#include "engine/fast/random_experiment.h"
#include "engine/fast/schedules.h"
#include "engine/reference/reference.h"
#include "results/analysis/accounting.h"
#include "results/analysis/fan_out.h"
#include "results/analysis/path_tracker.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

struct PathRun {
  std::vector<RankProgram> rank_programs;  ///< They hold the nodes that the path points to.
  Outcome outcome;
  Time finish;
  TrackedPath path;
};

/// On the reference engine if there is no seed. Throws for a deadlock.
PathRun track_path(Experiment& experiment, PathOptions options,
                   std::optional<std::uint64_t> shuffle_seed = 0) {
  OutputSinks recorder;
  Accounting accounting(experiment.programs.size());
  PathTracker tracker(experiment.programs.size(), options);
  FanOut all;
  all.add(recorder);
  all.add(accounting);
  all.add(tracker);
  const std::vector<RankProgram> rank_programs = experiment.rank_programs();
  if (shuffle_seed) {
    Engine engine(experiment.cluster, experiment.planner, all,
                  {.rules = experiment.rules, .shuffle_seed = *shuffle_seed});
    std::ranges::for_each(experiment.groups, [&](const Group& group) { engine.add_group(group); });
    std::ranges::for_each(rank_programs,
                          [&](const RankProgram& rank_program) { engine.submit(rank_program); });
    engine.run_to_end();
  } else {
    run_reference(experiment.cluster, experiment.groups, rank_programs, experiment.rules,
                  experiment.planner, all);
  }
  return {rank_programs, recorder.outcome, accounting.finish(), tracker.path()};
}

void expect_real_interval(const PathRun& run, const PathSegment& segment) {
  const RankProgram& rank_program = run.rank_programs[segment.rank.index()];
  if (segment.part == PathPart::idle) {
    EXPECT_EQ(segment.start, Time());
    EXPECT_EQ(segment.end, rank_program.start);
    return;
  }
  const NodeRef node{RankProgramId(segment.rank.index()),
                     static_cast<std::uint32_t>(segment.node - rank_program.program->nodes.data())};
  EXPECT_EQ(segment.end, run.outcome.end(node));
  // A receive stands for its whole message, and a collective may begin on another member.
  if (segment.node->kind != NodeKind::receive && segment.node->kind != NodeKind::collective) {
    EXPECT_EQ(segment.start, run.outcome.start(node));
  }
}

TEST(CriticalPath, IsAnUnbrokenChainOfRealNodesAsLongAsTheStep) {
  std::array<Time, 6> seen;
  for (std::uint64_t seed = 0; seed < seed_count(500); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Experiment experiment = random_experiment(seed);
    if (!experiment.run_fast().error.empty()) {
      continue;
    }
    const PathRun run = track_path(experiment, {.keep_compute = true});
    std::array<Time, 6> split;
    Time reached;
    for (const PathSegment& segment : *run.path.segments) {
      ASSERT_EQ(segment.start, reached);
      expect_real_interval(run, segment);
      split[static_cast<std::size_t>(segment.part)] += segment.end - segment.start;
      seen[static_cast<std::size_t>(segment.part)] += segment.end - segment.start;
      reached = segment.end;
    }
    ASSERT_EQ(reached, run.finish);
    ASSERT_EQ(split, run.path.split);

    ASSERT_EQ(split, track_path(experiment, {}, seed + 1).path.split);
    ASSERT_EQ(split, track_path(experiment, {.most_segments = 0}, std::nullopt).path.split);
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_EQ(std::ranges::count(seen, Time()), 0);
}

TEST(CriticalPath, FollowsTheLastMemberAndTheSender) {
  Experiment experiment(make_full(3, {gigabytes_per_second(1), nanoseconds(100)}));
  const GroupId pair = experiment.add_group({0, 1});
  const std::int64_t exchange = experiment.add_schedule(ring_schedule(2, 1, Bytes(1000)));
  const NodeRef first =
      experiment.collective(0, pair, exchange, {experiment.compute(0, nanoseconds(200))});
  experiment.collective(1, pair, exchange, {experiment.compute(1, nanoseconds(700))});
  experiment.send(0, 2, Bytes(300), {first});
  experiment.compute(2, nanoseconds(50), {experiment.receive(2, 0)});

  const PathRun run = track_path(experiment, {.keep_compute = true});
  EXPECT_EQ(run.path.of(PathPart::compute), nanoseconds(750));
  EXPECT_EQ(run.path.of(PathPart::collective), nanoseconds(1100));
  EXPECT_EQ(run.path.of(PathPart::p2p), nanoseconds(400));
  ASSERT_EQ(run.path.segments->size(), 4);
  EXPECT_EQ(run.path.segments->front().rank, Rank(1));
  EXPECT_EQ(run.path.segments->back().rank, Rank(2));
}

TEST(CriticalPath, KeepsItsSplitWhenItIsTooLongToKeep) {
  Experiment experiment(make_full(2, {gigabytes_per_second(1), Time()}));
  std::vector<NodeRef> after;
  for (int pass = 0; pass < 2000; ++pass) {
    after = {experiment.send(0, 1, Bytes(3), {experiment.compute(0, nanoseconds(2), after)})};
    experiment.receive(1, 0);
  }
  const PathRun run = track_path(experiment, {.most_segments = 10});
  EXPECT_FALSE(run.path.segments.has_value());
  EXPECT_EQ(run.path.of(PathPart::compute), nanoseconds(4000));
  EXPECT_EQ(run.path.of(PathPart::p2p), nanoseconds(6000));
  EXPECT_EQ(track_path(experiment, {}).path.segments->size(), 2000);
}

}  // namespace
}  // namespace rankcast::test
