#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/fast/engine.h"
#include "support/seeds.h"

namespace rankcast::test {

/// Runs the schedule that a node's tag names.
class TaggedPlanner : public Planner {
 public:
  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override {
    return schedules.at(static_cast<std::size_t>(call.node.tag));
  }

  std::vector<std::shared_ptr<const plan::Schedule>> schedules;
};

/// All that both engines must agree on.
struct Outcome {
  /// By (rank program, node index): reached, started and finished, in picoseconds; -1 if it never
  /// was.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::array<std::int64_t, 3>> times;
  std::map<std::uint32_t, std::int64_t> link_bytes;
  std::string error;
  WorkCounters counters;

  [[nodiscard]] Time start(NodeRef ref) const {
    return Time(times.at({ref.rank_program.index(), ref.index})[1]);
  }
  [[nodiscard]] Time end(NodeRef ref) const {
    return Time(times.at({ref.rank_program.index(), ref.index})[2]);
  }
};

class OutputSinks : public Observer {
 public:
  [[nodiscard]] bool wants_plan_steps() const override { return detailed; }
  [[nodiscard]] bool wants_link_rates() const override { return detailed; }
  void on_nodes(std::span<const NodeEvent> events) override;
  void on_collective_start(const CollectiveStart& event) override;
  void on_message(const MessageEvent& event) override;
  void on_plan_step(const PlanStepEvent& event) override;
  void on_link(const LinkEvent& event) override;

  bool detailed = false;
  Outcome outcome;
  std::vector<PlanStepEvent> steps;
  std::vector<LinkEvent> link_events;

 private:
  void expect_in_order(Time time);

  Time latest_;
};

/// A cluster, a workload of one rank program for each rank, and its schedules.
class Experiment {
 public:
  explicit Experiment(Cluster cluster);

  GroupId add_group(const std::vector<std::uint32_t>& ranks);
  /// Returns the tag that names it.
  std::int64_t add_schedule(plan::Schedule schedule);

  /// Collectives, sends and receives use the number of their group or peer as their slot.
  NodeRef add(std::uint32_t rank, Node node, Time cost, const std::vector<NodeRef>& after = {});
  NodeRef compute(std::uint32_t rank, Time cost, const std::vector<NodeRef>& after = {});
  NodeRef collective(std::uint32_t rank, GroupId group, std::int64_t schedule,
                     const std::vector<NodeRef>& after = {}, Time cost = no_time);
  NodeRef send(std::uint32_t rank, std::uint32_t to, Bytes bytes,
               const std::vector<NodeRef>& after = {});
  NodeRef receive(std::uint32_t rank, std::uint32_t from, const std::vector<NodeRef>& after = {});

  [[nodiscard]] std::vector<RankProgram> rank_programs() const;
  Outcome run_fast(const FastPaths& fast_paths = {}, std::uint64_t shuffle_seed = 0);
  Outcome run_fast(OutputSinks& recorder, const FastPaths& fast_paths, std::uint64_t shuffle_seed);
  Outcome run_plain();
  /// Expects both engines to agree.
  Outcome run();

  Cluster cluster;
  Rules rules;
  TaggedPlanner planner;
  std::vector<Group> groups;
  std::vector<Program> programs;
  std::vector<std::vector<Time>> costs;
  std::vector<Time> starts;
  Jitter jitter;
};

/// Each bit turns one on.
FastPaths some_fast_paths(std::uint64_t bits);

/// The first difference, or an empty string.
std::string difference(const Outcome& a, const Outcome& b);

}  // namespace rankcast::test
