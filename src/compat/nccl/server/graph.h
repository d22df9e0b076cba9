#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "workload/program.h"

namespace rankcast::live {

using OpId = Id<struct OpTag>;

/// Something that a program has queued. One without a node takes no time: a copy, an event, or a
/// join of other operations.
struct Operation {
  std::vector<OpId> after;
  std::shared_ptr<const Node> node;
  Rank gpu;
  std::uint32_t stream = 0;
  std::uint64_t batch = 0;  ///< Rises with each call. The calls of one NCCL group share it.
  GroupId group;            ///< The communicator.
  Rank peer;
  std::uint64_t position = 0;  ///< Of a collective, among those of its communicator.
  /// Called once `after` has finished, and then responsible for Graph::finish. Without it, the
  /// operation ends after its node's recorded time.
  std::function<void(OpId)> start;

  Time ready;
  Time finish;
  bool done = false;
  std::uint32_t unmet = 0;
  std::vector<OpId> dependents;
};

/// Everything that a program has queued, and what waits for what. An operation's times follow
/// from those of its predecessors, and never from the moment at which it was added.
class Graph {
 public:
  /// Invalid ids in `after` are dropped. Nothing starts before settle().
  OpId add(Operation operation);
  /// Ends when all of these have. Invalid if none is valid.
  OpId join(std::vector<OpId> operations);
  void finish(OpId id, Time time);
  /// Makes an operation that has not finished into one that does nothing.
  void cancel(OpId id);
  /// Gives an operation that has started another place in the trace, or with a null node none.
  void recast(OpId id, std::shared_ptr<const Node> node, GroupId group, std::uint64_t position);
  void settle();

  [[nodiscard]] bool done(OpId id) const { return !id.valid() || (*this)[id].done; }
  [[nodiscard]] Time finish_of(OpId id) const { return id.valid() ? (*this)[id].finish : Time(); }
  [[nodiscard]] const Operation& operator[](OpId id) const { return operations_[id.index()]; }
  [[nodiscard]] std::size_t size() const { return operations_.size(); }

 private:
  std::deque<Operation> operations_;
  std::deque<OpId> ready_;
};

/// Finds the nodes that each operation follows, by looking through the operations that have none.
/// It takes one stream at a time, so that it can stop at what the stream has already followed.
class Ancestry {
 public:
  explicit Ancestry(const Graph& graph) : graph_(graph), visits_(graph.size()) {}

  std::vector<OpId> of(OpId id);

 private:
  const Graph& graph_;
  std::vector<OpId> visits_;
};

}  // namespace rankcast::live
