#include "engine/batch/run_batch.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>

#include "engine/batch/random_grid.h"
#include "engine/reference/reference.h"
#include "rankcast/error.h"
#include "results/analysis/accounting.h"
#include "results/analysis/analyser.h"
#include "results/analysis/fan_out.h"
#include "results/analysis/link_heat.h"
#include "results/analysis/slicer.h"
#include "support/changes.h"
#include "support/print.h"
#include "support/seeds.h"

namespace rankcast::test {
namespace {

class SliceList final : public SliceSink {
 public:
  using Place = std::pair<std::uint32_t, std::uint64_t>;  ///< Rank and node.

  void add(const Slice& slice) override {
    EXPECT_GE(slice.end, latest_);
    latest_ = slice.end;
    const Place place{slice.rank.index(), *slice.node};
    slices[place] = {slice.reached.count(), slice.start.count(), slice.end.count(),
                     slice.peer.index(),
                     std::string(slice.communicator) + " " + std::string(slice.algorithm)};
    if (slice.kind == SliceKind::collective) {
      flows_[slice.flow].insert(place);
    }
  }
  void add(const LinkUse& /*use*/) override {}

  [[nodiscard]] std::set<std::set<Place>> collectives() const {
    std::set<std::set<Place>> sets;
    for (const auto& [flow, places] : flows_) {
      sets.insert(places);
    }
    return sets;
  }

  std::map<Place, std::tuple<std::int64_t, std::int64_t, std::int64_t, std::uint32_t, std::string>>
      slices;

 private:
  std::map<std::uint64_t, std::set<Place>> flows_;
  Time latest_;
};

/// Everything that a run reports.
struct Watchers {
  explicit Watchers(const RandomGrid& grid)
      : grid(grid),
        view{grid.cluster, grid.groups, grid.rank_programs, grid.rank_programs.size()},
        accounting(view.ranks),
        tracker(view.ranks, {.keep_compute = true}),
        analyser(view),
        heat(grid.cluster),
        slicer(view, {}, list) {
    for (Observer* observer :
         std::array<Observer*, 5>{&accounting, &tracker, &analyser, &heat, &slicer}) {
      all.add(*observer);
    }
  }

  WorkCounters run(const FastPaths& fast_paths, std::uint64_t shuffle_seed = 0) {
    const WorkCounters counters = run_batch({grid.cluster,
                                             grid.groups,
                                             grid.rank_programs,
                                             planner,
                                             {grid.rules, fast_paths, shuffle_seed}},
                                            all);
    slicer.slice_sweep();
    return counters;
  }

  void run_plainly() {
    run_reference(grid.cluster, grid.groups, grid.rank_programs, grid.rules, planner, all);
  }

  /// All of the analysis but which of several equally long paths is the critical one.
  [[nodiscard]] std::map<std::string, std::vector<double>> figures() const {
    const Analysis analysis = analyser.analysis(tracker.path());
    std::map<std::string, std::vector<double>> figures{
        {"messages",
         {static_cast<double>(analysis.messages.count), analysis.messages.bytes,
          analysis.messages.time_ns}},
        {"calls and links",
         {static_cast<double>(planner.calls), static_cast<double>(analysis.used_links)}}};
    for (const auto& total : analysis.collectives) {
      figures[total.communicator + total.collective + total.algorithms.back()] = {
          static_cast<double>(total.count), total.bytes, total.time_ns, total.waiting_ns};
    }
    for (const auto& link : analysis.busiest_links) {
      figures[link.link].push_back(link.bytes);
    }
    for (const auto& late : analysis.stragglers) {
      figures["rank " + std::to_string(late.rank)] = {static_cast<double>(late.collectives),
                                                      late.delay_ns};
    }
    return figures;
  }

  const RandomGrid& grid;
  RunView view;
  Accounting accounting;
  PathTracker tracker;
  Analyser analyser;
  LinkHeat heat;
  SliceList list;
  Slicer slicer;
  FanOut all;
  ShapePlanner planner;
};

/// It must run without a gap from zero to the finish, through nodes that end when it says.
void expect_a_critical_path(const Watchers& fast, const Watchers& plain) {
  const TrackedPath path = fast.tracker.path();
  Time reached;
  for (const PathSegment& segment : *path.segments) {
    ASSERT_EQ(segment.start, reached);
    reached = segment.end;
    if (segment.node != nullptr && segment.part != PathPart::collective) {
      ASSERT_EQ(std::get<2>(plain.list.slices.at({segment.rank.index(), segment.node->id})),
                segment.end.count());
    }
  }
  ASSERT_EQ(reached, plain.accounting.finish());
}

void expect_the_same_heat(const LinkHeat& fast, const LinkHeat& plain) {
  ASSERT_EQ(fast.bin_width(), plain.bin_width());
  const std::vector<LinkId> used = plain.used_links();
  ASSERT_EQ(fast.used_links().size(), used.size());
  for (const LinkId link : used) {
    for (std::size_t bin = 0; bin < plain.of(link).size(); bin += 256) {
      ASSERT_NEAR(fast.of(link)[bin], plain.of(link)[bin], 1e-3);
    }
  }
}

void expect_the_same(const Watchers& fast, const Watchers& plain) {
  for (const auto& [place, slice] : plain.list.slices) {
    ASSERT_EQ(fast.list.slices.at(place), slice) << place.first << " " << place.second;
  }
  ASSERT_EQ(fast.list.collectives(), plain.list.collectives());
  for (std::size_t rank = 0; rank < plain.view.ranks; ++rank) {
    ASSERT_TRUE(fast.accounting.of(Rank(rank)) == plain.accounting.of(Rank(rank))) << rank;
  }
  ASSERT_EQ(fast.figures(), plain.figures());
  expect_the_same_heat(fast.heat, plain.heat);
  expect_a_critical_path(fast, plain);
}

void count_hits(const WorkCounters& counters, std::map<std::string, int>& hits) {
  const bool folded = counters.folded_ranks > 0;
  const bool swept = counters.swept_nodes > 0;
  const bool contended = counters.propagated_solves + counters.component_solves > 0;
  hits["folded only"] += folded && !swept;
  hits["swept only"] += swept && !folded;
  hits["both"] += folded && swept;
  hits["neither"] += !folded && !swept;
  hits["folded lanes"] += counters.folded_lanes > 0;
  hits["folded and disturbed"] += folded && counters.disturbed_collectives > 0;
  hits["folded and contended"] += folded && contended;
  hits["swept and disturbed"] += swept && counters.disturbed_collectives > 0;
  hits["folded, with sends that meet"] += folded && counters.disturbed_sends > 0;
  hits["swept, with sends that meet"] += swept && counters.disturbed_sends > 0;
  hits["shared sweeps"] += counters.shared_sweeps > 0;
}

TEST(BatchRun, GivesTheReferenceResultsFoldedSweptOrBoth) {
  std::map<std::string, int> hits;
  for (std::uint64_t seed = 0; seed < seed_count() * 3 / 10; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomGrid grid(seed);
    Watchers plain(grid);
    plain.run_plainly();
    const FastPaths unfolded{.fold_ranks = false, .avx2 = seed % 3 > 0, .avx512 = seed % 3 > 1};
    for (const FastPaths& paths : {FastPaths(), FastPaths{.sweep_ranks = false}, unfolded}) {
      SCOPED_TRACE(testing::Message()
                   << "fold " << paths.fold_ranks << " sweep " << paths.sweep_ranks);
      Watchers fast(grid);
      const WorkCounters counters = fast.run(paths, seed % 2 * seed);
      ASSERT_TRUE(paths.fold_ranks || counters.folded_ranks == 0);
      ASSERT_TRUE(paths.sweep_ranks || counters.swept_nodes == 0);
      ASSERT_NO_FATAL_FAILURE(expect_the_same(fast, plain));
      count_hits(counters, hits);
    }
  }
  if (has_few_seeds()) {
    return;
  }
  for (const auto& [path, count] : hits) {
    EXPECT_GE(count, 15) << path;
  }
}

TEST(BatchRun, GivesTheReferenceResultsWhileLinksAndGpusChange) {
  std::map<std::string, int> hits;
  for (std::uint64_t seed = 0; seed < seed_count() / 5; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomGrid grid(seed);
    add_random_changes(grid.random, microseconds(40), seed % 4 == 0 ? 0.3 : 0, grid.cluster);
    for (const auto& [gpu, speeds] : grid.cluster.changes->speeds) {
      grid.rank_programs[gpu.index()].speeds = speeds;
    }
    Watchers plain(grid);
    try {
      plain.run_plainly();
    } catch (const Error&) {
      EXPECT_THROW(Watchers(grid).run({}), Error);
      continue;
    }
    for (const FastPaths& paths : {FastPaths(), FastPaths{.fold_ranks = false}}) {
      Watchers fast(grid);
      const WorkCounters counters = fast.run(paths, seed % 2 * seed);
      ASSERT_NO_FATAL_FAILURE(expect_the_same(fast, plain));
      count_hits(counters, hits);
    }
  }
  if (has_few_seeds()) {
    return;
  }
  for (const char* path : {"swept only", "both", "folded and contended", "swept and disturbed"}) {
    EXPECT_GE(hits[path], 5) << path;
  }
}

TEST(BatchRun, AnnouncesTheWorkThatIsLeft) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const RandomGrid grid(seed);
    Watchers watchers(grid);
    std::vector<ExpectedWork> told;
    const WorkCounters done = run_batch({grid.cluster,
                                         grid.groups,
                                         grid.rank_programs,
                                         watchers.planner,
                                         {grid.rules},
                                         [&](const ExpectedWork& work) {
                                           EXPECT_EQ(watchers.accounting.finish(), Time());
                                           told.push_back(work);
                                         }},
                                        watchers.all);
    ASSERT_EQ(told.size(), 1);
    EXPECT_EQ(told[0].swept_nodes, done.swept_nodes);
    EXPECT_EQ(told[0].event_nodes, done.nodes - done.swept_nodes);
  }
}

std::string error_of(const std::function<void()>& run) {
  try {
    run();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

/// Gives every rank one more node, after all others.
void append_to_all(RandomGrid& grid, Node node, Time cost) {
  std::map<const Program*, RankProgram> longer;
  for (RankProgram& rank_program : grid.rank_programs) {
    const auto [entry, is_new] = longer.try_emplace(rank_program.program.get(), rank_program);
    if (is_new) {
      Program program = *rank_program.program;
      std::vector<Time> costs = *rank_program.costs;
      std::vector<std::uint32_t> all(program.nodes.size());
      std::iota(all.begin(), all.end(), 0);
      node.id = all.size();
      program.append(node, all);
      costs.push_back(cost);
      entry->second.program = std::make_shared<Program>(std::move(program));
      entry->second.costs = std::make_shared<std::vector<Time>>(std::move(costs));
    }
    rank_program.program = entry->second.program;
    rank_program.costs = entry->second.costs;
  }
}

TEST(BatchRun, ReportsADeadlockWithAllItsRanks) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    RandomGrid grid(seed);
    // Each waits for the previous replica before it sends to the next.
    append_to_all(grid, {.kind = NodeKind::receive, .bytes = Bytes(1), .slot = 2, .tag = 9},
                  no_time);
    append_to_all(grid, {.kind = NodeKind::send, .bytes = Bytes(1), .slot = 3, .tag = 9}, no_time);
    const std::string expected = error_of([&] { Watchers(grid).run_plainly(); });
    EXPECT_NE(expected, "");
    EXPECT_EQ(error_of([&] { Watchers(grid).run({}); }), expected);
  }
}

TEST(BatchRun, RefusesASweepThatPassesTheTimeLimit) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    RandomGrid grid(seed);
    for (int node = 0; node < 12; ++node) {
      append_to_all(grid, {}, time_limit / 2);
    }
    EXPECT_NE(error_of([&] { Watchers(grid).run({}); }).find("26 days"), std::string::npos);
  }
}

}  // namespace
}  // namespace rankcast::test
