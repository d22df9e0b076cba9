#include "compat/capture/history.h"

namespace rankcast::recording {

void mark_ancestors(const live::Graph& graph, live::OpId last, std::vector<bool>& marks) {
  marks.resize(graph.size());
  for (std::vector<live::OpId> open{last}; !open.empty();) {
    const live::OpId next = open.back();
    open.pop_back();
    if (next.valid() && !marks[next.index()]) {
      marks[next.index()] = true;
      open.insert(open.end(), graph[next].after.begin(), graph[next].after.end());
    }
  }
}

std::vector<live::OpId> unawaited_calls(const History& history, live::OpId first, live::OpId end) {
  const live::Graph& graph = history.graph;
  std::vector<bool> followed = history.awaited;
  followed.resize(graph.size());
  for (live::OpId id = first; id.index() < graph.size(); id = live::OpId(id.index() + 1)) {
    if (graph[id].node && graph[id].node->kind == NodeKind::compute) {
      mark_ancestors(graph, id, followed);
    }
  }
  std::vector<live::OpId> calls;
  for (const auto& [id, label] : history.label_of) {
    if (id >= first && id < end && !followed[id.index()] &&
        graph[id].node->kind != NodeKind::send) {
      calls.push_back(id);
    }
  }
  return calls;
}

}  // namespace rankcast::recording
