#include "engine/fast/experiment.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "engine/reference/reference.h"
#include "rankcast/error.h"

namespace rankcast::test {

void OutputSinks::expect_in_order(Time time) {
  EXPECT_GE(time.count(), latest_.count());
  latest_ = time;
}

void OutputSinks::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    expect_in_order(event.time);
    const std::array<std::int64_t, 3> never{-1, -1, -1};
    auto& times =
        outcome.times.try_emplace({event.rank_program.index(), event.index}, never).first->second;
    const auto phase = static_cast<std::size_t>(event.phase);
    EXPECT_EQ(times[phase], -1);
    EXPECT_TRUE(event.phase != NodePhase::finished || times[1] >= 0);
    times[phase] = event.time.count();
  }
}

void OutputSinks::on_collective_start(const CollectiveStart& event) {
  expect_in_order(event.time);
  for (const LinkLoad& load : event.loads) {
    outcome.link_bytes[load.link.index()] += load.bytes.count();
  }
}

void OutputSinks::on_message(const MessageEvent& event) {
  expect_in_order(event.arrived);
  for (const LinkId link : event.links) {
    outcome.link_bytes[link.index()] += event.bytes.count();
  }
}

void OutputSinks::on_plan_step(const PlanStepEvent& event) {
  expect_in_order(event.end);
  steps.push_back(event);
}

void OutputSinks::on_link(const LinkEvent& event) {
  expect_in_order(event.time);
  link_events.push_back(event);
}

Experiment::Experiment(Cluster cluster)
    : cluster(std::move(cluster)),
      programs(this->cluster.gpus.size()),
      costs(programs.size()),
      starts(programs.size()) {}

GroupId Experiment::add_group(const std::vector<std::uint32_t>& ranks) {
  Group& group = groups.emplace_back(Group{fmt::format("g{}", groups.size())});
  for (const std::uint32_t rank : ranks) {
    group.members.emplace_back(rank);
  }
  return GroupId(groups.size() - 1);
}

std::int64_t Experiment::add_schedule(plan::Schedule schedule) {
  planner.schedules.push_back(std::make_shared<plan::Schedule>(std::move(schedule)));
  return static_cast<std::int64_t>(planner.schedules.size() - 1);
}

NodeRef Experiment::add(std::uint32_t rank, Node node, Time cost,
                        const std::vector<NodeRef>& after) {
  std::vector<std::uint32_t> indices;
  indices.reserve(after.size());
  for (const NodeRef ref : after) {
    indices.push_back(ref.index);
  }
  node.id = programs[rank].nodes.size();
  costs[rank].push_back(cost);
  return {RankProgramId(rank), programs[rank].append(std::move(node), indices)};
}

NodeRef Experiment::compute(std::uint32_t rank, Time cost, const std::vector<NodeRef>& after) {
  return add(rank, {}, cost, after);
}

NodeRef Experiment::collective(std::uint32_t rank, GroupId group, std::int64_t schedule,
                               const std::vector<NodeRef>& after, Time cost) {
  return add(rank,
             {.kind = NodeKind::collective,
              .bytes = Bytes(schedule),
              .slot = group.index(),
              .tag = schedule},
             cost, after);
}

NodeRef Experiment::send(std::uint32_t rank, std::uint32_t to, Bytes bytes,
                         const std::vector<NodeRef>& after) {
  return add(rank, {.kind = NodeKind::send, .bytes = bytes, .slot = to}, no_time, after);
}

NodeRef Experiment::receive(std::uint32_t rank, std::uint32_t from,
                            const std::vector<NodeRef>& after) {
  return add(rank, {.kind = NodeKind::receive, .slot = from}, no_time, after);
}

std::vector<RankProgram> Experiment::rank_programs() const {
  RankProgram rank_program{.jitter = jitter};
  for (std::size_t group = 0; group < groups.size(); ++group) {
    rank_program.groups.emplace_back(group);
  }
  for (std::size_t rank = 0; rank < programs.size(); ++rank) {
    rank_program.peers.emplace_back(rank);
  }
  std::vector<RankProgram> all;
  for (std::size_t rank = 0; rank < programs.size(); ++rank) {
    rank_program.rank = Rank(rank);
    rank_program.program = std::make_shared<Program>(programs[rank]);
    rank_program.costs = std::make_shared<std::vector<Time>>(costs[rank]);
    rank_program.compute_scale = 1 / cluster.gpus[rank].speed;
    rank_program.start = starts[rank];
    const bool changes_speed = cluster.changes && cluster.changes->speeds.contains(GpuId(rank));
    rank_program.speeds = changes_speed ? cluster.changes->speeds.at(GpuId(rank)) : nullptr;
    all.push_back(rank_program);
  }
  return all;
}

Outcome Experiment::run_fast(const FastPaths& fast_paths, std::uint64_t shuffle_seed) {
  OutputSinks recorder;
  return run_fast(recorder, fast_paths, shuffle_seed);
}

Outcome Experiment::run_fast(OutputSinks& recorder, const FastPaths& fast_paths,
                             std::uint64_t shuffle_seed) {
  Engine engine(cluster, planner, recorder, {rules, fast_paths, shuffle_seed});
  for (const Group& group : groups) {
    engine.add_group(group);
  }
  for (const RankProgram& rank_program : rank_programs()) {
    engine.submit(rank_program);
  }
  try {
    engine.run_to_end();
  } catch (const Error& error) {
    recorder.outcome.error = error.what();
  }
  recorder.outcome.counters = engine.counters();
  return recorder.outcome;
}

Outcome Experiment::run_plain() {
  OutputSinks recorder;
  try {
    run_reference(cluster, groups, rank_programs(), rules, planner, recorder);
  } catch (const Error& error) {
    recorder.outcome.error = error.what();
  }
  return recorder.outcome;
}

Outcome Experiment::run() {
  Outcome fast = run_fast();
  EXPECT_EQ(difference(run_plain(), fast), "");
  return fast;
}

FastPaths some_fast_paths(std::uint64_t bits) {
  FastPaths paths;
  for (const FastPathName& path : fast_path_names) {
    paths.*path.is_on = bits % 2 == 1;
    bits /= 2;
  }
  return paths;
}

std::string difference(const Outcome& a, const Outcome& b) {
  // Which of two simultaneous mismatches is found first is not defined.
  if (a.error.starts_with("group") && b.error.starts_with("group")) {
    return "";
  }
  if (a.error != b.error) {
    return a.error + "\nagainst\n" + b.error;
  }
  if (a.error.find("can never end") != std::string::npos) {
    return "";  // The fast engine had not reported its latest nodes.
  }
  for (const auto& [node, times] : a.times) {
    const auto other = b.times.find(node);
    if (other == b.times.end() || other->second != times) {
      const auto theirs = other == b.times.end() ? std::array<std::int64_t, 3>{} : other->second;
      return fmt::format("job {} node {}: {} {} {} against {} {} {}", node.first, node.second,
                         times[0], times[1], times[2], theirs[0], theirs[1], theirs[2]);
    }
  }
  return a.times.size() == b.times.size() && a.link_bytes == b.link_bytes ? ""
                                                                          : "other loads or nodes";
}

}  // namespace rankcast::test
