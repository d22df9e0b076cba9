#pragma once

#include <string>

#include "base/error.h"
#include "base/io/config.h"
#include "cluster/cluster.h"

namespace rankcast {

bool is_astra_network(const Config& document);
/// Reads ASTRA-sim's network.yml, whose bandwidths are GiB/s and whose latencies are nanoseconds.
Cluster read_astra_network(const Config& document, const std::string& name, Warnings& warnings);

}  // namespace rankcast
