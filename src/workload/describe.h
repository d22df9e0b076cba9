#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "workload/workload.h"

namespace rankcast {

// Phrases for messages.

/// "node 7 'name'".
std::string describe_node(std::uint64_t id, std::string_view name);
std::string describe_node(const Node& node);
/// "all_reduce of 1024 bytes", "send of 8 bytes with tag 3".
std::string describe_transfer(const Node& node);
/// "group 'dp'", or "the group of all ranks".
std::string describe_group(const Group& group);

}  // namespace rankcast
