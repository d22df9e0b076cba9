// Repairs levels outwards from the edited links. In a large, sparse component this touches a few
// links; on dense traffic it loses to a component solve, so it runs under a budget.

#include <algorithm>

#include "engine/network/fair_share/fair_share.h"

namespace rankcast {

bool FairShare::try_propagation() {
  if (!propagate_ || !propagations_.is_due()) {
    return false;
  }
  constexpr std::int64_t least_budget = 64;
  const bool succeeded = propagate(least_budget + 2 * component_work_);
  propagations_.note(succeeded);
  propagated_solves_ += succeeded ? 1 : 0;
  return succeeded;
}

std::int64_t FairShare::level_due_on(std::uint32_t index) {
  const LinkState& link = links_[index];
  held_.clear();
  for (const Use use : link.uses) {
    const FlowState& flow = flows_[use.flow];
    std::int64_t level = no_level;
    for (const Hop hop : hops_of(flow)) {
      level = hop.link == index ? level : std::min(level, links_[hop.link].level);
    }
    // In a tie a ceiling comes before a link, whereas links freeze together.
    held_.push_back({std::min(level, flow.ceiling), std::min(level, flow.ceiling - 1),
                     flow.transfers * hops_[use.hop].weight});
  }
  work_ += std::ssize(held_);

  // Flows that are held below the share elsewhere leave more for the rest.
  std::int64_t unused = link.capacity;
  for (std::int64_t unfrozen = link.transfers; unfrozen > 0;) {
    const std::int64_t share = unused / unfrozen;
    const auto frozen = std::erase_if(held_, [&](const HeldFlow& flow) {
      if (flow.held_above < share) {
        unused -= flow.rate * flow.transfers;
        unfrozen -= flow.transfers;
      }
      return flow.held_above < share;
    });
    if (frozen == 0) {
      return share;
    }
  }
  return no_level;
}

void FairShare::reconsider(std::uint32_t index) {
  LinkState& link = links_[index];
  link.due_level = link.is_crowded() && link.may_need_level() ? level_due_on(index) : no_level;
  if (link.due_level != link.level) {
    push_candidate(std::min(link.level, link.due_level), index);
  }
}

/// Levels below `lowest` are final. Returns false if the budget is spent.
bool FairShare::apply_due_level(std::uint32_t index, std::int64_t lowest, std::int64_t budget) {
  LinkState& link = links_[index];
  link.level = link.due_level;
  const std::uint64_t seen = ++visit_mark_;
  link.visit_mark = seen;
  for (const Use use : link.uses) {
    FlowState& flow = flows_[use.flow];
    update_rate(flow);
    if (flow.rate != flow.reported_rate) {
      edits_.flows.push_back(use.flow);
    }
  }
  for (const Use use : link.uses) {
    for (const Hop hop : hops_of(flows_[use.flow])) {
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
  return true;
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
    const auto [lowest, index] = pop_lowest(candidates_);
    const LinkState& link = links_[index];
    if (link.level != link.due_level && lowest == std::min(link.level, link.due_level) &&
        !apply_due_level(index, lowest, budget)) {
      return false;
    }
  }
  return true;
}

}  // namespace rankcast
