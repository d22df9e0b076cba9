#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "workload/workload.h"

namespace rankcast {

/// What a node refers to, as a trace states it.
struct NodeLinks {
  std::span<const std::uint64_t> data_deps;  ///< Node ids. One that is absent is refused.
  std::span<const std::uint64_t> ctrl_deps;  ///< One that is absent, or the node's own, is dropped.
  GroupId group;                             ///< Of a collective.
  Rank peer;                                 ///< Of a send or receive.
};

/// Builds one rank after another from nodes with sparse ids in any order. Ranks that differ only in
/// groups, peers, recorded times and FLOP counts get the same Program.
class TraceBuilder {
 public:
  TraceBuilder();
  ~TraceBuilder();

  /// Spares the next rank the search for a program to share. No later rank shares its own.
  void expect_one_rank();
  void reserve(std::size_t nodes);
  /// Starts a rank in the memory of `nodes`, so that adding them in order copies nothing.
  void adopt(std::vector<Node>&& nodes);
  /// A blank node in its final place. Filling it and passing it to add() copies nothing.
  Node& next_node();
  /// Node::slot is ignored: it follows from `links`.
  void add(const Node& node, const NodeLinks& links);
  /// Adds the node that the previous rank had in this position, at almost no cost. Returns false if
  /// that node is no longer at hand, and add() must be used.
  bool repeat();
  /// Ends the rank. Refuses repeated ids, dependencies on absent nodes, and cycles, including those
  /// that the launch order of a stream closes. `source` names the file.
  RankTrace finish(const std::string& source);

  /// Warns of the control dependencies that were dropped from all ranks so far.
  void report(Warnings& warnings) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
