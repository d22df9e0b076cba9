#pragma once

#include <cstdint>

#include "cluster/library_model.h"
#include "plan/builtin/group_topology.h"
#include "plan/builtin/library/library_filter.h"
#include "plan/plan.h"

namespace rankcast::collectives {

struct BlockChoice {
  plan::Protocol protocol = plan::Protocol::simple;
  std::uint32_t instances = 1;
};

/// The protocol and instances under which a built-in plan's typical message is quickest, within
/// what the runtimes' loaders take. Of nearly equal choices, that with the fewest blocks.
BlockChoice best_blocks(const LibraryModel& library, const LibraryFilter& filter,
                        const GroupTopology& topology, const plan::Plan& plan, Bytes whole_buffer);

}  // namespace rankcast::collectives
