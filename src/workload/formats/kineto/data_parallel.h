#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/layout.h"

namespace rankcast::kineto {

/// How a job changes with its number of ranks.
struct DataParallelism {
  Tiling replicas;  ///< The ranks that do the same work on other data.
  std::set<const Communicator*> growing;
};

/// `wish` is the name or description of a data-parallel group, "none", or empty. Refuses, asking
/// for one, if the profile does not tell.
DataParallelism find_data_parallelism(const std::vector<Communicator>& communicators,
                                      std::int64_t world_size, const std::string& wish,
                                      Warnings& warnings);

}  // namespace rankcast::kineto
