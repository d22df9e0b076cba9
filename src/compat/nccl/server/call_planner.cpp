#include "compat/nccl/server/call_planner.h"

#include <algorithm>

#include "compat/nccl/server/data/patterns.h"

namespace rankcast::live {

CallPlanner::CallPlanner(const Cluster& cluster, const collectives::SelectorOptions& selection,
                         Warnings& warnings)
    : cluster_(cluster),
      selection_(selection),
      warnings_(warnings),
      of_collectives_(cluster, selection, warnings) {}

std::shared_ptr<const plan::Schedule> CallPlanner::schedule(const CollectiveCall& call) {
  if (!stands_for_sends(call.node)) {
    return of_collectives_.schedule(call);
  }
  if (!of_sends_) {
    // NCCL's own choice is direct. The default of other clusters may forward blocks.
    collectives::SelectorOptions direct;
    if (!cluster_.library) {
      direct.algorithm = collectives::Algorithm{.levels = {{collectives::Method::direct}}};
    }
    of_sends_.emplace(cluster_, direct, warnings_);
  }
  return of_sends_->schedule(call);
}

plan::Path CallPlanner::send_path(Rank from, Rank to, Bytes bytes) const {
  return of_collectives_.send_path(from, to, bytes);
}

std::vector<collectives::PlanUse> CallPlanner::uses() const {
  collectives::PlanUses uses;
  const auto add = [&](const collectives::PlanUse& use) { uses.add(use); };
  std::ranges::for_each(of_collectives_.uses(), add);
  if (of_sends_) {
    std::ranges::for_each(of_sends_->uses(), add);
  }
  return uses.list();
}

std::vector<collectives::UnusedPlan> CallPlanner::unused_plans() const {
  std::vector<collectives::UnusedPlan> plans = of_collectives_.unused_plans();
  for (collectives::UnusedPlan& unused : plans) {
    if (std::ranges::any_of(selection_.plans, [&](const collectives::SharedPlan& plan) {
          return plan->source == unused.source && has_sends_like(plan->collective);
        })) {
      unused.reason += "; no plan applies to ncclSend and ncclRecv";
    }
  }
  return plans;
}

bool CallPlanner::replay_may_differ() const {
  const auto is_overridden = [&](Collective collective) {
    return has_sends_like(collective) &&
           (selection_.algorithm || selection_.algorithm_of.contains(collective) ||
            !selection_.plan_of_node.empty() ||
            std::ranges::count(selection_.plans, collective, &plan::Plan::collective) > 0);
  };
  return is_overridden(Collective::sendrecv) || is_overridden(Collective::alltoall) ||
         (!cluster_.library && has_sends_like(Collective::alltoall));
}

bool CallPlanner::has_sends_like(Collective collective) const {
  return of_sends_ &&
         std::ranges::count(of_sends_->uses(), collective, &collectives::PlanUse::collective) > 0;
}

}  // namespace rankcast::live
