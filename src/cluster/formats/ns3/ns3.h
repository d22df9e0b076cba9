#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"

namespace rankcast {

bool is_ns3_topology(std::string_view content);
/// Reads the physical topology of ASTRA-sim's or SimAI's ns-3 back end. The nodes that are not
/// switches become the ranks, in order. By default, SimAI's GPU type tells whether NVSwitches
/// reduce.
Cluster read_ns3_topology(std::string_view content, const std::string& path, Warnings& warnings,
                          std::optional<bool> nvswitches_reduce = {});

/// The TOPOLOGY_FILE of an ns-3 configuration, or nothing if `content` is not one.
std::optional<std::string> ns3_topology_named_in(std::string_view content);

/// Reads {"logical-dims": ["8", "2"]}.
std::vector<std::uint32_t> read_logical_dimensions(const std::string& path);

}  // namespace rankcast
