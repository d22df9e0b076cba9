#pragma once

#include <string>

#include "cluster/cluster.h"

namespace rankcast {

/// Empty if every rank can reach every other. Otherwise a sentence that names the parts.
std::string describe_separate_parts(const Cluster& cluster);

}  // namespace rankcast
