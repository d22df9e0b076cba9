#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "api/search/placements.h"
#include "workload/generator/groups.h"

namespace rankcast::layouts {

/// The ranks that have the same place in each stage, and so pass micro-batches to each other. What
/// bounds their times bounds the step.
class Column {
 public:
  /// One of a rank's groups.
  struct Slot {
    GroupId group;  ///< As SoloFloors knows it.
    bool joins_replicas = false;
    /// Until its last member ends, no group of this axis takes less: wherever it lies, and where
    /// the groups do lie.
    ByteCosts anywhere;
    ByteCosts as_placed;
    /// What all the stage's groups of this axis ask of the links of the rank's node.
    ByteCosts at_own_node;
  };

  /// Takes the place with the slowest GPUs, or else the one whose groups straddle nodes most, since
  /// its bound is the tightest. The placements must outlive it. If they follow the traffic, only
  /// a column that is given the generated step knows where its ranks are.
  Column(const generator::Setup& setup, Placements& placements, const Workload* step = nullptr);

  [[nodiscard]] PlacedCluster& placed() const { return *placed_; }
  [[nodiscard]] const generator::AxisGroups& axes() const { return *axes_; }
  [[nodiscard]] Rank rank(std::int64_t stage) const { return Rank(stage * stage_ranks_ + place_); }
  [[nodiscard]] const std::vector<Slot>& slots(std::int64_t stage) const {
    return slots_[static_cast<std::size_t>(stage)];
  }
  /// Roughly how many messages the GPUs of one node send when the replicas gather a layer.
  [[nodiscard]] double ring_messages() const { return ring_messages_; }

 private:
  void add_link_costs(const Workload& workload, bool knows_nodes);

  std::optional<generator::AxisGroups> axes_;
  PlacedCluster* placed_ = nullptr;
  std::int64_t stage_ranks_;
  std::int64_t place_ = 0;
  double ring_messages_ = 0;
  std::vector<std::vector<Slot>> slots_;
};

}  // namespace rankcast::layouts
