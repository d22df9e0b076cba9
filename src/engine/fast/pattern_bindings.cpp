// Binds a pattern of all pairs without visiting each pair, where the group's symmetry allows it.

#include <algorithm>

#include "engine/fast/bindings.h"
#include "plan/all_pairs.h"

namespace rankcast::engine {
namespace {

/// Gives every link the item of the link that stands for its class. Items are in ascending link.
template <typename Item, typename LinkOf>
std::vector<Item> spread_over_classes(const std::vector<Item>& of_twins, const PairClasses& classes,
                                      const LinkOf& link_of) {
  std::vector<Item> items = of_twins;
  for (const PairClasses::LinkClass& link : classes.links) {
    const auto twin = std::ranges::lower_bound(of_twins, link.twin, {}, link_of);
    if (link.link != link.twin && twin != of_twins.end() &&
        std::invoke(link_of, *twin) == link.twin) {
      std::invoke(link_of, items.emplace_back(*twin)) = link.link;
    }
  }
  std::ranges::sort(items, {}, link_of);
  return items;
}

}  // namespace

const FoldedPairs* Bindings::folded_pairs_of(GroupId id, const Group& group) {
  const NetworkCapabilities network = context_.rules().capabilities();
  if (!context_.options.fast_paths.fold_pairs || !network.cuts_through || !network.replayable ||
      context_.changes.cluster.has_failed_link() || !context_.cluster.spray_limits.empty()) {
    return nullptr;
  }
  const auto [known, is_new] = folded_pairs_.try_emplace(id);
  if (is_new) {
    known->second = fold_pairs(
        group, classifier_ ? *classifier_ : classifier_.emplace(context_.cluster), context_);
  }
  return known->second ? &*known->second : nullptr;
}

const Binding& Bindings::bind_in_full(GroupId id, const Group& group,
                                      const std::shared_ptr<const plan::Schedule>& pattern) {
  std::shared_ptr<const plan::Schedule>& full = full_schedules_[pattern.get()];
  if (!full) {
    full = plan::in_full(pattern);
  }
  return bind(id, group, full);
}

/// Congruent groups share it.
TimingCache& Bindings::timing_of_pattern(const std::shared_ptr<const plan::Schedule>& pattern,
                                         const PairClasses& classes, const Shape& shape) {
  std::vector<std::int64_t> words(classes.class_of_member.begin(), classes.class_of_member.end());
  for (const auto [from, to, size] : classes.pairs) {
    words.insert(words.end(), {from, to, size});
  }
  return pattern_timings_
      .try_emplace({pattern.get(), &shape, std::move(words)}, study(pattern).facts,
                   *shapes_.emplace().first)
      .first->second;
}

const Binding& Bindings::bind_pattern(GroupId id, const Group& group,
                                      const std::shared_ptr<const plan::Schedule>& pattern) {
  study(pattern);  // That keeps it alive, so that its address stays its own.
  const FoldedPairs* pairs = folded_pairs_of(id, group);
  const auto routed =
      pairs == nullptr ? nullptr : fold_pattern(*pattern, *pairs, group, context_.cluster);
  if (!routed) {
    return bind_in_full(id, group, pattern);
  }
  const PairClasses& classes = pairs->classes;
  const Binding& of_classes = bind(id, group, routed);
  folded_patterns_.push_back(
      {&of_classes, classes.class_of_member, [this, id, &group, pattern]() -> const Binding& {
         return bind_in_full(id, group, pattern);
       }});
  Binding& binding = bindings_.emplace_back(
      Binding{.timing = &timing_of_pattern(pattern, classes, *of_classes.timing->shape),
              .footprint = &footprint_of(
                  id, spread_over_classes(of_classes.footprint->links, classes, std::identity())),
              .loads = spread_over_classes(of_classes.loads, classes, &LinkLoad::link),
              .folded = &folded_patterns_.back()});
  if (context_.cluster.changes) {
    std::vector<LinkId> links;
    std::ranges::transform(of_classes.routes->links, std::back_inserter(links),
                           &GroupRoutes::NumberedLink::link);
    watch_if_varying(binding, spread_over_classes(links, classes, std::identity()));
  }
  return binding;
}

}  // namespace rankcast::engine
