#pragma once

#include <cstdint>
#include <span>

#include "compat/nccl/server/graph.h"
#include "workload/workload.h"

namespace rankcast::live {

/// What the program did, as a workload of at least `least_ranks` ranks: one for each GPU up to the
/// highest that it used. Where one GPU's work waited for another's, through an event or through the
/// host, a message with no size and a recorded time of zero carries the order.
Workload trace_of(const Graph& graph, std::span<const Group> groups, std::uint32_t least_ranks);

}  // namespace rankcast::live
