#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cluster/cluster.h"
#include "compat/astra/chunk_phases.h"
#include "compat/astra/flaws.h"
#include "compat/astra/formats/system.h"
#include "plan/builtin/selector.h"
#include "plan/planner.h"

namespace rankcast::astra {

struct PlannerOptions {
  NetworkOptions network;
  /// Reads a Chakra plan with the sizes that it records. Called once for each prefix.
  std::function<plan::Plan(const std::string& prefix)> read_custom_plan;
  /// For the user's own plans, and for the collectives on which ASTRA-sim fails.
  collectives::SelectorOptions selection;
  /// Off, every chunk competes for its queues even where their order is known.
  bool fix_queue_order = true;
};

/// Runs each collective as ASTRA-sim would.
class AstraPlanner final : public Planner {
 public:
  /// The arguments that are references must outlive it.
  AstraPlanner(const System& system, const Cluster& cluster, PlannerOptions options, Flaws& flaws,
               Warnings& warnings);

  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;

  [[nodiscard]] std::vector<collectives::PlanUse> uses() const;
  /// Whether ranks could fill a queue in different orders, and then wait for one another.
  [[nodiscard]] bool queues_can_deadlock() const { return queues_can_deadlock_; }
  /// The user's plans that never ran.
  [[nodiscard]] std::vector<collectives::UnusedPlan> unused_plans();

 private:
  using SharedSchedule = std::shared_ptr<const plan::Schedule>;

  struct Known {
    SharedSchedule schedule;
    collectives::PlanUse use;
  };

  [[nodiscard]] const std::string& plan_of_node(const Node& node) const;
  bool has_user_plan(const CollectiveCall& call);
  SharedSchedule custom_schedule(const std::string& prefix, const CollectiveCall& call);
  SharedSchedule native_schedule(const CollectiveCall& call, const CollectiveSetting& setting);
  SharedSchedule lower_recipe(const ChunkPhases& chunk_phases, const CollectiveCall& call);
  [[nodiscard]] SharedSchedule lower_plan(const plan::Plan& plan) const;
  SharedSchedule in_listed_order(const SharedSchedule& by_rank, const CollectiveCall& call);
  SharedSchedule substitute(const CollectiveCall& call, const std::string& reason);
  collectives::Selector& selector();

  const System& system_;
  const Cluster& cluster_;
  PlannerOptions options_;
  Flaws& flaws_;
  Warnings& warnings_;
  RecipeMaker chunk_phases_;
  bool queues_can_deadlock_ = false;
  std::optional<collectives::Selector> selector_;
  /// Without a schedule for a chunk phases that ASTRA-sim cannot run.
  std::map<ChunkPhases, Known> native_;
  std::map<std::string, Known> custom_;
  std::map<std::pair<const plan::Schedule*, GroupId>, SharedSchedule> reordered_;
};

}  // namespace rankcast::astra
