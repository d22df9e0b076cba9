#pragma once

#include <cstdint>
#include <vector>

#include "base/units.h"

namespace rankcast::synthesis {

/// Wide enough for a bandwidth times two counts of ranks.
using Flow = Int128;
inline constexpr Flow unlimited_flow = Flow{1} << 100;

/// Maximum flow from many supplies into one sink. The search runs backwards from the sink, so a
/// sink near an unlimited supply costs little however large the network is.
class MaxFlow {
 public:
  explicit MaxFlow(std::uint32_t nodes) : nodes_(nodes) {}

  std::uint32_t add_node();
  /// Removes the latest node and the arcs that leave it, which must be the latest arcs.
  void remove_last_node();
  /// Arcs are numbered from 0.
  std::uint32_t add_arc(std::uint32_t from, std::uint32_t to, Flow capacity);

  // A change takes effect at the next reset.
  Flow& capacity(std::uint32_t arc) { return capacities_[arc]; }
  Flow& supply(std::uint32_t node) { return nodes_[node].supply; }

  /// Removes all flow, and restores the supplies.
  void reset();
  /// Gives a node an unlimited supply until the next reset.
  void flood(std::uint32_t node) { nodes_[node].left = unlimited_flow; }
  /// Adds flow into `sink`, up to `wanted`, and returns how much.
  Flow fill(std::uint32_t sink, Flow wanted);
  /// After a fill that fell short: whether the node is on the sink's side of a minimum cut.
  [[nodiscard]] bool beside_sink(std::uint32_t node) const { return nodes_[node].seen == search_; }

 private:
  static constexpr std::uint32_t none = 0xffff'ffff;

  /// Arc a has the halves 2 a, forwards, and 2 a + 1. Each is listed at the node that it enters.
  struct Half {
    std::uint32_t from;
    std::uint32_t next;
  };
  struct Node {
    Flow supply = 0;
    Flow left = 0;
    std::uint32_t first = none;
    std::uint32_t seen = 0;
    std::uint32_t onward = none;  ///< The half that leads towards the sink.
  };

  Flow push_from(std::uint32_t node, std::uint32_t sink, Flow most);

  std::vector<Node> nodes_;
  std::vector<Half> halves_;
  std::vector<Flow> capacities_;  ///< By arc.
  std::vector<Flow> room_;        ///< By half.
  std::vector<std::uint32_t> queue_;
  std::uint32_t search_ = 0;
};

}  // namespace rankcast::synthesis
