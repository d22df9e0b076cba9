#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "compat/capture/declarations.h"
#include "compat/nccl/server/graph.h"

namespace rankcast::recording {

/// One rank's sizes in an all-to-all, by the other member's position.
struct Splits {
  std::vector<Bytes> sent;
  std::vector<Bytes> received;
};

/// All that one rank has queued so far.
struct History {
  Rank rank;
  live::Graph graph;
  std::vector<ProcessGroup> groups;
  std::vector<CallLabel> labels;
  std::map<live::OpId, std::uint32_t> label_of;  ///< For each operation that communicates.
  std::map<live::OpId, Splits> splits_of;
  std::vector<bool> awaited;  ///< By operation: whether the host has waited for it.
};

/// Marks `last` and all that it follows.
void mark_ancestors(const live::Graph& graph, live::OpId last, std::vector<bool>& marks);

/// Those of these operations that bring data, and that neither a kernel nor the host waits for.
std::vector<live::OpId> unawaited_calls(const History& history, live::OpId first, live::OpId end);

}  // namespace rankcast::recording
