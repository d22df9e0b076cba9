#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/fast/context.h"
#include "engine/fast/pairs/pair_classes.h"
#include "engine/fast/routed_schedule.h"

namespace rankcast::engine {

/// A group's pairs by class, each with the route of one that stands for all.
struct FoldedPairs {
  PairClasses classes;
  std::vector<WeightedRoute> routes;  ///< By class of pairs.
};

/// Nothing if the group has too little symmetry, or if the seed chooses one of its routes.
std::optional<FoldedPairs> fold_pairs(const Group& group, PairClassifier& classifier,
                                      Context& context);

/// A pattern (plan/all_pairs.h) with a member for each class of members, and a transfer for each
/// class of pairs. Null if the pattern prices symmetric pairs differently.
std::shared_ptr<const RoutedSchedule> fold_pattern(const plan::Schedule& pattern,
                                                   const FoldedPairs& pairs, const Group& group,
                                                   const Cluster& cluster);

}  // namespace rankcast::engine
