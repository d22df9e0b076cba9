#pragma once

#include <cstdint>
#include <vector>

#include "plan/builtin/group_topology.h"

namespace rankcast::collectives {

/// The ways round a group that take different links. Channels are dealt out to them.
struct LibraryRings {
  /// Each lists the layout's indices node by node, and leaves a node through a NIC of its own.
  std::vector<std::vector<std::int32_t>> orders;
  Rate share = Rate::max();  ///< What a node's links have for each.
};

/// At most `most` rings. For trees, each enters every node on the same rail, and need not close.
LibraryRings find_library_rings(const GroupTopology& topology, std::uint32_t most, bool for_trees);

}  // namespace rankcast::collectives
