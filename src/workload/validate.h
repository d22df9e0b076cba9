#pragma once

#include <vector>

#include "base/error.h"
#include "workload/workload.h"

namespace rankcast {

/// Checks that the ranks agree: collectives pair up by their position in id order within a group,
/// and sends and receives by source, destination and tag. Returns at most `most` problems. Ranks
/// that share a program cost only their slots.
std::vector<Error> find_problems(const Workload& workload, Warnings& warnings, std::size_t most);

/// Throws the first problem.
void validate(const Workload& workload, Warnings& warnings);

}  // namespace rankcast
