#pragma once

#include <string>

#include "workload/workload.h"

namespace rankcast {

/// Writes Rankcast's JSON format. A shared program is written once, and regular groups, peers and
/// rank sets as ranges, so the file does not grow with the number of ranks.
void write_json_workload(const Workload& workload, const std::string& path);

}  // namespace rankcast
