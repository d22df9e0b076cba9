#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/astra/formats/system.h"
#include "plan/builtin/selector.h"
#include "plan/formats/msccl/loader_limits.h"
#include "plan/plan_file.h"
#include "rankcast/plans.h"

namespace rankcast {

/// A plan from a file of any format, with its collective and root settled, and its proof.
struct ExaminedPlan {
  plan::PlanFile file;
  plan::Verdict verdict;                ///< Includes the reader's faults.
  std::vector<std::string> objections;  ///< Of the target's loader.
};

ExaminedPlan examine_plan(const std::string& path, const PlanOptions& options,
                          std::optional<msccl::Target> target = {});
/// Nothing for an empty name.
std::optional<msccl::Target> target_named(const std::string& name);
/// What a proof has left open, for the user.
std::vector<std::string> proof_warnings(const plan::Plan& plan, const plan::Verdict& verdict);
/// One call can still be timed, so other commands than `plan check` only warn of these faults.
std::vector<std::string> later_call_warnings(const plan::Plan& plan, const plan::Verdict& verdict);
PlanIdentity identity_of(const plan::Plan& plan, std::string format,
                         std::vector<std::string> warnings);

/// Adds the plans that a system file names, after those that are there.
void add_system_plans(const astra::System& system, collectives::SelectorOptions& selection,
                      Warnings& warnings);

}  // namespace rankcast
