#pragma once

#include <span>
#include <string>
#include <vector>

#include "workload/workload.h"

namespace rankcast {

/// By group, what its traffic is listed under: its role, such as "TP", or else its name. Names
/// that differ only in a closing number are listed under their stem. Empty for a mere number.
std::vector<std::string> label_groups(std::span<const Group> groups);

}  // namespace rankcast
