#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "workload/workload.h"

namespace rankcast {

/// A converted trace holds what its first reader assumed as plain fact. So that reader's warnings
/// are kept in the workload's metadata, and repeated by each later reading.
///
/// Adds to `warnings` those that the workload has kept, and then `fresh`, which it keeps too.
void keep_warnings(Workload& workload, const std::vector<std::string>& fresh, Warnings& warnings);

}  // namespace rankcast
