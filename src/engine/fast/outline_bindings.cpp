// Binds an outline without visiting each of its messages, where the group's symmetry allows it.

#include <algorithm>

#include "engine/fast/bindings.h"
#include "engine/fast/pairs/shifts.h"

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
  std::ranges::inplace_merge(items, items.begin() + std::ssize(of_twins), {}, link_of);
  return items;
}

}  // namespace

FoldedPairs* Bindings::folded_pairs_of(GroupId id, const Group& group,
                                       const std::vector<std::uint32_t>& digits) {
  const auto [known, is_new] = folded_pairs_.try_emplace({id, digits});
  if (is_new) {
    const Cluster& cluster = context_.cluster;
    std::vector<GpuId> gpus;
    gpus.reserve(group.members.size());
    for (const Rank rank : group.members) {
      gpus.push_back(cluster.gpu_of(rank));
    }
    if (digits.empty() && !twin_parts_) {
      twin_parts_.emplace(cluster);
    }
    if (auto classes = digits.empty() ? twin_parts_->classify(gpus, gpus.size() * gpus.size() / 2)
                                      : classify_by_shifts(cluster, gpus, digits)) {
      known->second.emplace(std::move(*classes), std::move(gpus), !digits.empty());
    }
  }
  return known->second ? &*known->second : nullptr;
}

/// Congruent groups share it.
TimingCache& Bindings::timing_of_outline(const std::shared_ptr<const plan::Schedule>& schedule,
                                         const PairClasses& classes, const Shape& shape) {
  std::vector<std::int64_t> words(classes.class_of_member.begin(), classes.class_of_member.end());
  for (const auto& [ends, reverse, size] : classes.pairs) {
    words.insert(words.end(), {ends.first, ends.second, reverse.first, reverse.second, size});
  }
  return outline_timings_
      .try_emplace({schedule.get(), &shape, std::move(words)}, study(schedule).facts,
                   *shapes_.emplace().first)
      .first->second;
}

const Binding* Bindings::bind_by_classes(GroupId id, const Group& group,
                                         const std::shared_ptr<const plan::Schedule>& schedule,
                                         FoldedPairs* pairs) {
  const auto routed = pairs == nullptr ? nullptr : pairs->fold(*schedule->outline, context_);
  if (!routed) {
    return nullptr;
  }
  const PairClasses& classes = pairs->classes();
  const Binding& of_classes = bind(id, group, routed);
  folded_outlines_.push_back(
      {&of_classes, classes.class_of_member, [this, id, &group, schedule]() -> const Binding& {
         return bind(id, group, plan::in_full(schedule));
       }});
  Binding& binding = bindings_.emplace_back(
      Binding{.timing = &timing_of_outline(schedule, classes, *of_classes.timing->shape),
              .footprint = &footprint_of(
                  id, spread_over_classes(of_classes.footprint->links, classes, std::identity())),
              .loads = spread_over_classes(of_classes.loads, classes, &LinkLoad::link),
              .folded = &folded_outlines_.back()});
  if (context_.cluster.changes) {
    std::vector<LinkId> links;
    std::ranges::transform(of_classes.routes->links, std::back_inserter(links),
                           &GroupRoutes::NumberedLink::link);
    watch_if_varying(binding, spread_over_classes(links, classes, std::identity()));
  }
  return &binding;
}

const Binding& Bindings::bind_outline(GroupId id, const Group& group,
                                      const std::shared_ptr<const plan::Schedule>& schedule) {
  study(schedule);  // That keeps it alive, so that its address stays its own.
  const NetworkCapabilities network = context_.rules().capabilities();
  const plan::Symmetry& symmetry = schedule->outline->symmetry();
  // A link's queue serves lanes in their order, which only a shift of the same plan keeps.
  const bool fits_network =
      network.cuts_through || (network.stores_and_forwards && !symmetry.is_total);
  const bool folds = context_.options.fast_paths.fold_pairs && fits_network && network.replayable &&
                     !context_.changes.cluster.has_failed_link() &&
                     context_.cluster.spray_limits.empty();
  const Binding* binding = nullptr;
  if (folds && symmetry.is_total) {
    binding = bind_by_classes(id, group, schedule, folded_pairs_of(id, group, {}));
  }
  if (folds && binding == nullptr && !symmetry.digits.empty()) {
    binding = bind_by_classes(id, group, schedule, folded_pairs_of(id, group, symmetry.digits));
  }
  return binding != nullptr ? *binding : bind(id, group, plan::in_full(schedule));
}

}  // namespace rankcast::engine
