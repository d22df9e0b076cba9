#pragma once

#include <string>
#include <vector>

#include "base/collective.h"
#include "base/error.h"
#include "rankcast/inputs.h"
#include "workload/read_options.h"

namespace rankcast {

ReadOptions read_options_of(const WorkloadOptions& options);

/// Refuses an unknown name.
Collective collective_named(const std::string& name);

/// Refuses a --root that is not among this many ranks.
void check_root(std::uint32_t root, std::uint32_t ranks);

void add_all(Warnings& warnings, const std::vector<std::string>& messages);

}  // namespace rankcast
