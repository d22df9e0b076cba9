#include "compat/nccl/server/graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"

namespace rankcast::live {
namespace {

void keep_distinct(std::vector<OpId>& ids) {
  std::erase(ids, OpId());
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

OpId Graph::add(Operation operation) {
  const OpId id(operations_.size());
  keep_distinct(operation.after);
  for (const OpId before : operation.after) {
    Operation& earlier = operations_[before.index()];
    if (earlier.done) {
      operation.ready = std::max(operation.ready, earlier.finish);
    } else {
      earlier.dependents.push_back(id);
      ++operation.unmet;
    }
  }
  if (operation.unmet == 0) {
    ready_.push_back(id);
  }
  operations_.push_back(std::move(operation));
  return id;
}

OpId Graph::join(std::vector<OpId> operations) {
  keep_distinct(operations);
  if (operations.size() > 1) {
    return add({.after = std::move(operations)});
  }
  return operations.empty() ? OpId() : operations.front();
}

void Graph::finish(OpId id, Time time) {
  Operation& operation = operations_[id.index()];
  if (std::exchange(operation.done, true)) {
    return;
  }
  if (time >= time_limit) {
    refuse("the program", "it runs for longer than the limit of 26 simulated days",
           "check the times that it gives to rankcastCompute, which are in microseconds");
  }
  operation.finish = time;
  for (const OpId next : std::exchange(operation.dependents, {})) {
    Operation& dependent = operations_[next.index()];
    dependent.ready = std::max(dependent.ready, time);
    if (--dependent.unmet == 0) {
      ready_.push_back(next);
    }
  }
}

void Graph::cancel(OpId id) {
  Operation& operation = operations_[id.index()];
  operation.node = nullptr;
  operation.start = nullptr;
  if (operation.unmet == 0) {
    finish(id, operation.ready);
  }
}

void Graph::recast(OpId id, std::shared_ptr<const Node> node, GroupId group,
                   std::uint64_t position) {
  Operation& operation = operations_[id.index()];
  operation.node = std::move(node);
  operation.group = group;
  operation.position = position;
}

void Graph::settle() {
  while (!ready_.empty()) {
    const OpId id = ready_.front();
    ready_.pop_front();
    Operation& operation = operations_[id.index()];
    if (const auto start = std::exchange(operation.start, nullptr)) {
      start(id);
    } else {
      finish(id, operation.ready + (operation.node ? operation.node->recorded : Time()));
    }
  }
}

std::vector<OpId> Ancestry::of(OpId id) {
  const Operation& operation = graph_[id];
  std::vector<OpId> found;
  std::map<std::uint32_t, std::uint64_t> latest_batch;
  for (std::vector<OpId> open = operation.after; !open.empty();) {
    const OpId next = open.back();
    open.pop_back();
    OpId& visitor = visits_[next.index()];
    if (visitor == id || (visitor.valid() && graph_[visitor].stream == operation.stream &&
                          graph_[visitor].batch < operation.batch)) {
      continue;
    }
    visitor = id;
    if (const Operation& earlier = graph_[next]; earlier.node) {
      found.push_back(next);
      latest_batch[earlier.stream] = std::max(latest_batch[earlier.stream], earlier.batch);
    } else {
      open.insert(open.end(), earlier.after.begin(), earlier.after.end());
    }
  }
  std::erase_if(found,
                [&](OpId one) { return graph_[one].batch < latest_batch[graph_[one].stream]; });
  std::ranges::sort(found, {}, [&](OpId one) { return std::pair(graph_[one].gpu, one); });
  return found;
}

}  // namespace rankcast::live
