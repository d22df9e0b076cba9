// Progressive filling of every connected component that holds an edited link.

#include "engine/network/fair_share/fair_share.h"

namespace rankcast {

void FairShare::collect_components() {
  const std::uint64_t seen = ++visit_mark_;
  link_list_.clear();
  const auto visit = [&](std::uint32_t link) {
    if (links_[link].visit_mark != seen && !links_[link].uses.empty()) {
      links_[link].visit_mark = seen;
      link_list_.push_back(link);
    }
  };
  for (const std::uint32_t link : edits_.links) {
    visit(link);
  }
  component_work_ = 0;
  // The list grows as it is walked.
  for (std::size_t next = 0; next < link_list_.size(); ++next) {
    for (const Use use : links_[link_list_[next]].uses) {
      ++component_work_;
      FlowState& flow = flows_[use.flow];
      if (flow.visit_mark != seen) {
        flow.visit_mark = seen;
        edits_.flows.push_back(use.flow);
        for (const Hop hop : flow.hops) {
          visit(hop.link);
        }
      }
    }
  }
}

void FairShare::freeze(std::uint32_t link, std::uint64_t frozen_mark) {
  const std::int64_t level = links_[link].level;
  for (const Use use : links_[link].uses) {
    FlowState& flow = flows_[use.flow];
    if (flow.visit_mark != frozen_mark) {
      flow.visit_mark = frozen_mark;
      for (const Hop hop : flow.hops) {
        links_[hop.link].unused -= level;
        --links_[hop.link].unfrozen;
      }
    }
  }
}

void FairShare::solve_components() {
  collect_components();
  component_solves_ += link_list_.empty() ? 0 : 1;
  candidates_.clear();
  for (const std::uint32_t index : link_list_) {
    LinkState& link = links_[index];
    link.level = link.due_level = no_level;
    link.unused = link.capacity;
    link.unfrozen = static_cast<std::int64_t>(link.uses.size());
    push_candidate(link.unused / link.unfrozen, index);
  }
  const std::uint64_t frozen_mark = ++visit_mark_;
  while (!candidates_.empty()) {
    // Shares only grow, so a stale candidate is too low and can be corrected when it comes up.
    const std::int64_t level = candidates_.front().first;
    link_list_.clear();
    while (!candidates_.empty() && candidates_.front().first == level) {
      const std::uint32_t index = pop_candidate().second;
      LinkState& link = links_[index];
      if (link.unfrozen == 0) {
        continue;
      }
      const std::int64_t share = link.unused / link.unfrozen;
      if (share == level) {
        link.level = link.due_level = level;
        link_list_.push_back(index);
      } else {
        push_candidate(share, index);
      }
    }
    for (const std::uint32_t index : link_list_) {
      freeze(index, frozen_mark);
    }
  }
}

}  // namespace rankcast
