#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/proof/dataflow.h"
#include "plan/proof/order_graph.h"

namespace rankcast::plan {

/// Decides whether conflicting accesses are in a fixed order, trying the cheapest proof first.
class RaceFinder {
 public:
  RaceFinder(const StepRelations& links, std::span<const std::uint32_t> order);

  /// Adds a fault for a conflict with no fixed order, and a warning for one whose order a GPU's
  /// memory need not keep, or for a result that may land after its owner has finished.
  void check(Dataflow& dataflow, const MemoryMap& map, Faults& faults,
             std::vector<std::string>& warnings);
  /// Whether the lanes that wait on one semaphore always take it in the same order.
  bool waits_take_turns();
  [[nodiscard]] std::uint64_t searched() const;
  OrderGraph& graph(MemoryModel model);

 private:
  /// Whether `later` can happen in no schedule that lacks `earlier`. Nothing if that costs too
  /// much.
  std::optional<bool> needs(std::uint32_t later, std::uint32_t earlier);
  void check_results(const Dataflow& dataflow, const MemoryMap& map,
                     std::vector<std::string>& warnings);

  const StepRelations& links_;
  const Unrolled& flat_;
  std::span<const std::uint32_t> order_;
  bool shares_semaphores_;
  bool weak_memory_;
  std::vector<bool> in_turn_;  ///< As OrderGraph takes it.
  std::optional<OrderGraph> sequential_;
  std::optional<OrderGraph> fenced_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> reach_without_;  ///< By step, then by lane.
  std::uint64_t replayed_ = 0;
};

}  // namespace rankcast::plan
