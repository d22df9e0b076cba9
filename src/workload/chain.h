#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "workload/program.h"

namespace rankcast {

/// Builds a program as one line of work, from which asynchronous nodes branch off. Ids follow the
/// order of the calls.
class Chain {
 public:
  using Nodes = std::vector<std::uint32_t>;

  /// Adds a node that waits for `after` alone.
  std::uint32_t add(Node node, const Nodes& after) {
    node.id = program_.nodes.size();
    return program_.append(std::move(node), after);
  }
  /// Adds a node that starts here, while the line goes on.
  std::uint32_t branch(Node node) { return add(std::move(node), tail_); }
  /// Adds a node that the line waits for.
  std::uint32_t then(Node node) {
    tail_ = {branch(std::move(node))};
    return tail_.front();
  }
  /// The line goes on once this node has ended too.
  void join(std::uint32_t node) { tail_.push_back(node); }
  /// The line goes on once these nodes, which must follow its present end, have ended.
  void continue_after(Nodes nodes) { tail_ = std::move(nodes); }

  [[nodiscard]] const Nodes& tail() const { return tail_; }
  [[nodiscard]] std::uint32_t size() const {
    return static_cast<std::uint32_t>(program_.nodes.size());
  }
  Program finish() && { return std::move(program_); }

 private:
  Program program_;
  Nodes tail_;
};

}  // namespace rankcast
