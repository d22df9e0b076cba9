#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/fast/context.h"
#include "engine/fast/pairs/pair_classes.h"
#include "engine/fast/routed_schedule.h"
#include "plan/outline.h"

namespace rankcast::engine {

/// A group's pairs by class, each with the route of one that stands for all.
class FoldedPairs {
 public:
  /// `gpus` are the members'. With `shifts_nodes`, a symmetry may move GPUs inside their node.
  FoldedPairs(PairClasses classes, std::vector<GpuId> gpus, bool shifts_nodes)
      : classes_(std::move(classes)),
        gpus_(std::move(gpus)),
        shifts_nodes_(shifts_nodes),
        routes_(classes_.pairs.size()) {}

  [[nodiscard]] const PairClasses& classes() const { return classes_; }

  /// The outline with a member for each class of members, and a path for each class of pairs that
  /// it uses. Null if symmetric pairs could have different routes.
  std::shared_ptr<const RoutedSchedule> fold(const plan::Outline& outline, Context& context);

 private:
  const WeightedRoute* route_of(const plan::Quotient::Pair& pair, Context& context);

  PairClasses classes_;
  std::vector<GpuId> gpus_;
  bool shifts_nodes_;
  std::vector<std::optional<WeightedRoute>> routes_;  ///< By class of pairs, once needed.
  Route scratch_;
};

}  // namespace rankcast::engine
