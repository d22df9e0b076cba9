#pragma once

#include <optional>

#include "cluster/cluster.h"
#include "plan/builtin/plan_spec.h"
#include "plan/outline.h"

namespace rankcast::collectives {

/// Of the plan that build_plan gives, under the cluster's costs. Nothing if it has none that an
/// engine could use.
std::optional<plan::Symmetry> symmetry_of(const Cluster& cluster, const GroupLayout& layout,
                                          const PlanSpec& spec);

}  // namespace rankcast::collectives
