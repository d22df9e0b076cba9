#pragma once

#include <string>

#include "workload/workload.h"

namespace rankcast::chakra {

/// Writes PREFIX.N.et for each rank, and comm_group.json beside them. Refuses to leave files of
/// higher ranks behind, or to replace groups that another workload in that folder needs.
void write_et_workload(const Workload& workload, const std::string& prefix);

}  // namespace rankcast::chakra
