#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan/builtin/selector.h"

namespace rankcast::live {

/// Plans a program's calls. Its collectives follow the user's plans and algorithm. Its grouped
/// sends do not, since the program itself has said who sends what to whom.
class CallPlanner final : public Planner {
 public:
  /// The cluster and the warnings must outlive it.
  CallPlanner(const Cluster& cluster, const collectives::SelectorOptions& selection,
              Warnings& warnings);

  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;
  [[nodiscard]] plan::Path send_path(Rank from, Rank to, Bytes bytes) const override;

  [[nodiscard]] collectives::Selector& of_collectives() { return of_collectives_; }
  /// Whether a group's collectives share a launch. Runtimes launch each custom plan on its own.
  [[nodiscard]] bool fuses_groups() const { return cluster_.library && selection_.plans.empty(); }
  /// As those of a Selector.
  [[nodiscard]] std::vector<collectives::PlanUse> uses() const;
  [[nodiscard]] std::vector<collectives::UnusedPlan> unused_plans() const;
  /// Whether a plain Selector with the same options may time the grouped sends so far otherwise.
  [[nodiscard]] bool replay_may_differ() const;

 private:
  [[nodiscard]] bool has_sends_like(Collective collective) const;

  const Cluster& cluster_;
  collectives::SelectorOptions selection_;
  Warnings& warnings_;
  collectives::Selector of_collectives_;
  std::optional<collectives::Selector> of_sends_;
};

}  // namespace rankcast::live
