#pragma once

#include <string>
#include <string_view>

#include "workload/group_table.h"

namespace rankcast::chakra {

inline constexpr std::string_view group_file_name = "comm_group.json";

/// Reads ASTRA-sim's communicator file: {"name": [ranks], ...}.
GroupTable read_group_file(const std::string& path);

}  // namespace rankcast::chakra
