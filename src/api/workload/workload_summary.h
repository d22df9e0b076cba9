#pragma once

#include "rankcast/workloads.h"
#include "workload/workload.h"

namespace rankcast {

/// Fills in all of `result` but its problems and warnings. Each shared program is walked once.
void summarize_workload(const Workload& workload, CheckResult& result);

}  // namespace rankcast
