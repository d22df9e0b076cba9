#pragma once

#include <span>

#include "cluster/cluster.h"
#include "model/job.h"
#include "model/planner.h"
#include "model/rules.h"
#include "record/observer.h"
#include "workload/workload.h"

namespace rankcast {

/// Runs the jobs on a plain, slow implementation of docs/model.md, against which the fast engine
/// is checked. It reports nodes, collectives and messages, but neither plan steps nor link rates.
void run_reference(const Cluster& cluster, std::span<const Group> groups, std::span<const Job> jobs,
                   const Rules& rules, Planner& planner, Observer& observer);

}  // namespace rankcast
