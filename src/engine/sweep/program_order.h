#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/fast/compiled_program.h"
#include "engine/sweep/lists.h"

namespace rankcast::engine {

/// A program whose queues and communicators provably take their nodes in the order of ids,
/// whatever the times. No choice is then left: each node's times follow from those of others.
struct ProgramOrder {
  /// Visits the nodes that must have ended before this one starts.
  template <typename Visit>
  void for_each_earlier(std::uint32_t node, const Visit& visit) const {
    for (const std::uint32_t parent : parents[node]) {
      visit(parent);
    }
    if (turn_after[node] != none) {
      visit(turn_after[node]);
    }
  }

  Lists<std::uint32_t> parents;  ///< By node.
  /// By node: the one before it in its queue or on its communicator, or none if it depends on that
  /// anyway.
  std::vector<std::uint32_t> turn_after;
  /// All nodes, each after those that it waits for, and collectives as early as that allows.
  std::vector<std::uint32_t> sorted;
  std::vector<std::vector<std::uint32_t>> collectives;  ///< By group slot and number.
};

/// Empty if the order could depend on times, or has a cycle.
std::optional<ProgramOrder> order_program(const CompiledProgram& program);

/// Where each node stands among the collectives of one group slot.
struct CollectiveBounds {
  CollectiveBounds(const ProgramOrder& order, std::span<const std::uint32_t> collectives);

  // By node.
  std::vector<std::uint32_t> ended;  ///< How many have ended by its end.
  std::vector<std::uint32_t> later;  ///< The first that cannot start before its start.
};

/// The collectives [first, end) of one group slot.
struct CollectiveRange {
  std::uint32_t slot = 0;
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// By node, for GPU compute nodes: the simulated collectives that may run at the same time.
Lists<CollectiveRange> find_concurrent_collectives(const CompiledProgram& program,
                                                   const ProgramOrder& order,
                                                   std::span<const Time> costs);

}  // namespace rankcast::engine
