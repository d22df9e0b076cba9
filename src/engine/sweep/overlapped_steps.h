#pragma once

#include <cstdint>
#include <vector>

#include "engine/fast/context.h"
#include "engine/sweep/gates.h"

namespace rankcast::engine {

/// Ends the GPU compute that a collective from outside its segment may slow down. What covers such
/// a step is known at its nominal end, or as soon as all collectives beside it have ended.
class OverlappedSteps {
 public:
  OverlappedSteps(const Cells& cells, Gates& gates, Context& context)
      : cells_(cells), gates_(gates), context_(context) {}

  /// The ranks know the step's start and nominal end.
  void post(Places places, const SweepStep& step);
  /// Takes the subject of its event.
  void wake(std::uint32_t waiting);

 private:
  struct StepAt {
    const SweepStep* step = nullptr;
    Places places;
  };
  /// The part of a step during which one collective ran.
  struct Cover {
    Time start;
    Time end;
  };

  [[nodiscard]] bool knows_all_beside(StepAt at) const;
  void end_when_known(StepAt at);
  void end(StepAt at);
  CollectiveOverlap overlap_of(const SweptCell& cell, std::uint32_t place, const SweepStep& step);

  const Cells& cells_;
  Gates& gates_;
  Context& context_;
  Pool<StepAt> waiting_;
  std::vector<Cover> covers_;
};

}  // namespace rankcast::engine
