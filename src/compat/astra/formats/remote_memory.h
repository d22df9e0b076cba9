#pragma once

#include <cstdint>
#include <string>

#include "engine/contract/rules.h"

namespace rankcast::astra {

/// Reads ASTRA-sim's remote-memory file for a cluster of `ranks` ranks.
RemoteMemory read_remote_memory(const std::string& path, std::uint32_t ranks);

}  // namespace rankcast::astra
