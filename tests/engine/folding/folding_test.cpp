#include "engine/folding/folding.h"

#include <gtest/gtest.h>

#include <map>
#include <tuple>

#include "cluster/finish.h"
#include "cluster/shapes.h"
#include "engine/reference/reference.h"
#include "results/analysis/accounting.h"
#include "results/analysis/analyser.h"
#include "results/analysis/fan_out.h"
#include "support/print.h"

namespace rankcast {
namespace {

/// A ring of two steps, or for a broadcast a chain, whose members end at different times.
class RingPlanner final : public Planner {
 public:
  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override {
    calls += call.count;
    const auto members = static_cast<std::uint32_t>(call.group.members.size());
    auto& known = schedules_[{members, *call.node.bytes, call.node.collective}];
    if (!known) {
      known = std::make_shared<plan::Schedule>(build(members, call.node));
    }
    return known;
  }

  std::uint64_t calls = 0;

 private:
  static plan::Schedule build(std::uint32_t members, const Node& node) {
    plan::Schedule schedule{.members = members, .counters = std::vector<std::int64_t>(members)};
    for (std::uint32_t member = 0; member < members; ++member) {
      const auto first = static_cast<std::uint32_t>(schedule.ops.size());
      const std::uint32_t next = (member + 1) % members;
      const plan::Op send{plan::OpKind::transfer, true, 0, next, plan::no_counter, member,
                          node.bytes->count()};
      const plan::Op receive{.kind = plan::OpKind::acquire, .counter = member, .amount = 1};
      if (node.collective != Collective::broadcast) {
        schedule.ops.insert(schedule.ops.end(), {send, receive, send, receive});
      } else {
        schedule.ops.insert(schedule.ops.end(), member > 0 ? 1 : 0, receive);
        schedule.ops.insert(schedule.ops.end(), next > 0 ? 1 : 0, send);
      }
      schedule.paths.push_back({.from = member, .to = next});
      schedule.lanes.push_back({member, first, static_cast<std::uint32_t>(schedule.ops.size())});
    }
    return schedule;
  }

  std::map<std::tuple<std::uint32_t, Bytes, Collective>, std::shared_ptr<plan::Schedule>>
      schedules_;
};

/// Ranks on a grid of tensor, data and pipeline parallelism, with one program for each stage.
struct Grid {
  explicit Grid(std::uint64_t seed) : random(seed) {
    const Cable cable{gigabytes_per_second(1), nanoseconds(100 * random.between(0, 2))};
    const FatTree tree{.cable = cable,
                       .ports_per_leaf = 4,
                       .oversubscription = random.chance(0.8) ? 1.0 : 2.0,
                       .rails = true};
    cluster =
        make_fat_tree(width * replicas * stages, tree, {width, {gigabytes_per_second(4), Time()}});
    Warnings ignored;
    finish_cluster(cluster, ignored);
    rules.network = random.chance(0.8) ? NetworkModel::flow : NetworkModel::ideal;
    rules.overlap_slowdown = random.chance(0.5) ? 0 : 0.25;
    rules.send_latency = nanoseconds(random.between(0, 1));
    write_programs();
    bind_ranks();
    if (random.chance(0.15)) {
      rank_programs[random.below(rank_programs.size())].compute_scale = 1.5;
    } else if (random.chance(0.2)) {
      cluster.links[random.below(cluster.links.size())].latency += nanoseconds(7);
    }
  }

  void add(std::uint32_t stage, const Node& node, Time cost) {
    const auto earlier = static_cast<std::uint32_t>(programs[stage].nodes.size());
    const std::uint32_t back = earlier > 1 && random.chance(0.15) ? 2 : 1;
    const std::vector<std::uint32_t> after(earlier > 0 ? 1 : 0, earlier - back);
    programs[stage].nodes[programs[stage].append(node, after)].id = earlier;
    costs[stage].push_back(cost);
  }

  void write_programs() {
    for (int step = 0; step < 24; ++step) {
      const auto stage = static_cast<std::uint32_t>(random.below(stages));
      const Bytes bytes(1000 * random.between(0, 3));
      const Time time = nanoseconds(500 * random.between(0, 4));
      const Time replayed = random.chance(0.1) ? time : no_time;
      if (random.chance(0.4)) {
        add(stage, {}, time);
      } else if (random.chance(0.6) || stage + 1 == stages) {
        const Collective kind =
            random.chance(0.08) ? Collective::broadcast : Collective::all_reduce;
        add(stage,
            {.kind = NodeKind::collective,
             .bytes = bytes,
             .collective = kind,
             .slot = random.chance(0.7) ? 0U : 1U},
            replayed);
      } else {
        const bool forward = random.chance(0.5);
        add(stage,
            {.kind = forward ? NodeKind::send : NodeKind::receive, .bytes = bytes, .slot = 1},
            replayed);
        add(stage + 1, {.kind = forward ? NodeKind::receive : NodeKind::send, .bytes = bytes},
            no_time);
      }
    }
  }

  void bind_ranks() {
    const std::uint32_t stage_size = width * replicas;
    groups.resize(std::size_t{stages} * (width + replicas));
    for (std::uint32_t stage = 0; stage < stages; ++stage) {
      RankProgram rank_program{.program = std::make_shared<Program>(programs[stage]),
                               .costs = std::make_shared<std::vector<Time>>(costs[stage])};
      for (std::uint32_t rank = stage * stage_size; rank < (stage + 1) * stage_size; ++rank) {
        rank_program.rank = Rank(rank);
        rank_program.groups = {GroupId(rank / width),
                               GroupId(stages * replicas + stage * width + rank % width)};
        rank_program.peers = {Rank(rank - stage_size), Rank(rank + stage_size)};
        for (const GroupId group : rank_program.groups) {
          groups[group.index()].members.push_back(rank_program.rank);
        }
        rank_programs.push_back(rank_program);
      }
    }
  }

  Random random;
  std::uint32_t width = random.between(2, 4);
  std::uint32_t replicas = random.between(2, 8);
  std::uint32_t stages = random.between(1, 3);
  std::vector<Program> programs{stages};
  std::vector<std::vector<Time>> costs{stages};
  Cluster cluster;
  Rules rules;
  std::vector<Group> groups;
  std::vector<RankProgram> rank_programs;
};

struct Watchers {
  explicit Watchers(const Grid& grid)
      : view{grid.cluster, grid.groups, grid.rank_programs, grid.rank_programs.size()},
        accounting(view.ranks),
        tracker(view.ranks),
        analyser(view) {
    all.add(accounting);
    all.add(tracker);
    all.add(analyser);
  }

  /// All of the analysis but which of several equally long paths is the critical one.
  [[nodiscard]] std::map<std::string, std::vector<double>> figures() const {
    const Analysis analysis = analyser.analysis(tracker.path());
    const auto& path = analysis.critical_path;
    std::map<std::string, std::vector<double>> figures{
        {"messages",
         {static_cast<double>(analysis.messages.count), analysis.messages.bytes,
          analysis.messages.time_ns}},
        {"path",
         {static_cast<double>(static_cast<float>(path.compute_ns + path.collective_ns +
                                                 path.p2p_ns + path.idle_ns))}},
        {"calls", {static_cast<double>(planner.calls)}}};
    for (const auto& total : analysis.collectives) {
      figures[total.communicator + total.collective] = {
          static_cast<double>(total.count), total.bytes, total.time_ns, total.waiting_ns};
    }
    for (const auto& link : analysis.busiest_links) {
      figures[link.link].push_back(link.bytes);
    }
    for (const auto& late : analysis.stragglers) {
      figures["rank " + std::to_string(late.rank)] = {static_cast<double>(late.collectives)};
    }
    return figures;
  }

  RunView view;
  Accounting accounting;
  PathTracker tracker;
  Analyser analyser;
  FanOut all;
  RingPlanner planner;
};

TEST(Folding, GivesTheReferenceResultOrDeclines) {
  int folded = 0;
  int declined = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Grid grid(seed);
    Watchers fast(grid);
    const auto counters = run_folded(
        {grid.cluster, grid.groups, grid.rank_programs, fast.planner, {grid.rules}}, fast.all);
    if (!counters) {
      ASSERT_EQ(fast.accounting.finish(), Time());
      ASSERT_EQ(fast.planner.calls, 0);
      ++declined;
      continue;
    }
    ++folded;
    ASSERT_GE(2 * counters->folded_ranks, grid.rank_programs.size());
    Watchers plain(grid);
    run_reference(grid.cluster, grid.groups, grid.rank_programs, grid.rules, plain.planner,
                  plain.all);
    for (const RankProgram& rank_program : grid.rank_programs) {
      ASSERT_TRUE(fast.accounting.of(rank_program.rank) == plain.accounting.of(rank_program.rank))
          << rank_program.rank.index();
    }
    ASSERT_EQ(fast.figures(), plain.figures());
  }
  EXPECT_GT(folded, 40);
  EXPECT_GT(declined, 20);
}

TEST(Folding, IsDeclinedWithJitterOrWhenSwitchedOff) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Grid grid(seed);
    Watchers watchers(grid);
    const EngineOptions off{grid.rules, {.fold_ranks = false}};
    EXPECT_FALSE(run_folded({grid.cluster, grid.groups, grid.rank_programs, watchers.planner, off},
                            watchers.all));
    grid.rank_programs.back().jitter.amplitude = 0.03;
    EXPECT_FALSE(
        run_folded({grid.cluster, grid.groups, grid.rank_programs, watchers.planner, {grid.rules}},
                   watchers.all));
  }
}

}  // namespace
}  // namespace rankcast
