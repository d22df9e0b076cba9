#pragma once

#include <map>

#include "base/collective.h"
#include "cluster/cluster.h"
#include "compat/astra/formats/system.h"
#include "plan/builtin/algorithm.h"

namespace rankcast::astra {

// What a system file means to Rankcast's own model.

/// Sets the roofline figures, the latency of each message and the cost of reductions that the
/// file gives, and leaves the others.
void apply_figures(const System& system, Cluster& cluster);

/// Refuses a list of algorithms that does not suit the cluster's dimensions.
void check_algorithms(const System& system, const Cluster& cluster);

std::map<Collective, collectives::Algorithm> algorithms_of(const System& system);

}  // namespace rankcast::astra
