#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/verify.h"

namespace rankcast::plan {

/// What a reader makes of a file, before any proof.
struct PlanFile {
  Plan plan;
  std::string format;
  /// False if the collective has to be inferred from what the plan does.
  bool states_collective = true;
  /// Its loader does not use it above this size, whatever window the plan has here.
  Bytes loader_most_bytes = Bytes::max();
  /// How Rankcast times a plan that it exported. Plan::messaging is how the real runtime runs it.
  std::optional<Messaging> timing;
  std::vector<Fault> faults;  ///< Those that the IR cannot hold.
  std::vector<std::string> warnings;
};

/// The plan's file, or else its name: the place for an error.
inline const std::string& place_of(const Plan& plan) {
  return plan.source.empty() ? plan.name : plan.source;
}

}  // namespace rankcast::plan
