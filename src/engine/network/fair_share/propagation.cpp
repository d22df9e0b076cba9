// Repairs levels outwards from the edited links. In a large, sparse component this touches a few
// links; on dense traffic it loses to a component solve, so it runs under a budget.

#include <algorithm>

#include "engine/network/fair_share/fair_share.h"

namespace rankcast {

bool FairShare::try_propagation() {
  if (!propagate_) {
    return false;
  }
  if (solves_before_retry_ > 0) {
    --solves_before_retry_;
    return false;
  }
  constexpr std::int64_t least_budget = 64;
  constexpr std::uint32_t most_doublings = 5;
  if (propagate(least_budget + 2 * component_work_)) {
    failed_propagations_ = 0;
    ++propagated_solves_;
    return true;
  }
  solves_before_retry_ = (1U << std::min(failed_propagations_++, most_doublings)) - 1;
  return false;
}

void FairShare::reconsider(std::uint32_t index) {
  LinkState& link = links_[index];
  limits_.clear();
  for (const Use use : link.uses) {
    std::int64_t limit = no_level;
    for (const Hop hop : flows_[use.flow].hops) {
      limit = hop.link == index ? limit : std::min(limit, links_[hop.link].level);
    }
    limits_.push_back(limit);
  }
  work_ += static_cast<std::int64_t>(limits_.size());

  // Flows that are held below the share elsewhere leave more for the rest.
  std::int64_t unused = link.capacity;
  link.due_level = no_level;
  for (std::size_t unfrozen = limits_.size(); unfrozen > 0;) {
    const std::int64_t share = unused / static_cast<std::int64_t>(unfrozen);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < unfrozen; ++i) {
      if (limits_[i] < share) {
        unused -= limits_[i];
      } else {
        limits_[kept++] = limits_[i];
      }
    }
    if (kept == unfrozen) {
      link.due_level = share;
      break;
    }
    unfrozen = kept;
  }
  if (link.due_level != link.level) {
    push_candidate(std::min(link.level, link.due_level), index);
  }
}

bool FairShare::propagate(std::int64_t budget) {
  work_ = 0;
  candidates_.clear();
  for (const std::uint32_t link : edits_.links) {
    reconsider(link);
    if (work_ > budget) {
      return false;
    }
  }
  while (!candidates_.empty()) {
    const auto [lowest, index] = pop_candidate();
    LinkState& link = links_[index];
    if (link.level == link.due_level || lowest != std::min(link.level, link.due_level)) {
      continue;
    }
    link.level = link.due_level;
    const std::uint64_t seen = ++visit_mark_;
    link.visit_mark = seen;
    for (const Use use : link.uses) {
      edits_.flows.push_back(use.flow);
      for (const Hop hop : flows_[use.flow].hops) {
        LinkState& neighbour = links_[hop.link];
        if (neighbour.visit_mark != seen && lowest < neighbour.due_level) {
          neighbour.visit_mark = seen;
          reconsider(hop.link);
        }
      }
      if (++work_ > budget) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace rankcast
