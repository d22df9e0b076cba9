#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "api/search/solo_floors.h"
#include "workload/generator/groups.h"

namespace rankcast::layouts {

/// The ranks that have the same place in each stage, and so pass micro-batches to each other. What
/// bounds their times bounds the step.
class Column {
 public:
  struct Slot {
    GroupId group;  ///< As SoloFloors knows it.
    bool joins_replicas = false;
  };

  /// Takes the place whose groups straddle nodes most, since its bound is the tightest.
  Column(const generator::Setup& setup, const Cluster& cluster, SoloFloors& floors);

  [[nodiscard]] const generator::AxisGroups& axes() const { return *axes_; }
  [[nodiscard]] Rank rank(std::int64_t stage) const { return Rank(stage * stage_ranks_ + place_); }
  [[nodiscard]] std::int64_t stage_of(Rank rank) const { return rank.index() / stage_ranks_; }
  [[nodiscard]] const std::vector<Slot>& slots(std::int64_t stage) const {
    return slots_[static_cast<std::size_t>(stage)];
  }

 private:
  std::optional<generator::AxisGroups> axes_;
  std::int64_t stage_ranks_;
  std::int64_t place_ = 0;
  std::vector<std::vector<Slot>> slots_;
};

}  // namespace rankcast::layouts
