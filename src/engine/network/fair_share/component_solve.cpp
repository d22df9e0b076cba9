// Progressive filling of every connected component that holds an edited link. Only crowded links
// connect flows.

#include <algorithm>
#include <functional>

#include "engine/network/fair_share/fair_share.h"

namespace rankcast {

/// A ceiling that has been forgotten gets a second list, which costs speed alone.
void FairShare::list_by_ceiling(Flow flow) {
  const std::int64_t ceiling = flows_[flow].ceiling;
  Candidate& recent = recent_ceilings_[static_cast<std::size_t>(ceiling) % recent_ceilings_.size()];
  if (recent.first != ceiling) {
    recent = ceilings_.emplace_back(ceiling, ceilings_.size());
    same_ceiling_.resize(std::max(same_ceiling_.size(), ceilings_.size()));
    same_ceiling_[recent.second].clear();
  }
  same_ceiling_[recent.second].push_back(flow);
}

void FairShare::freeze_flows_up_to(std::int64_t level) {
  while (!ceilings_.empty() && ceilings_.front().first <= level) {
    const auto [ceiling, list] = pop_lowest(ceilings_);
    for (const Flow flow : same_ceiling_[list]) {
      freeze(flow, ceiling);
    }
  }
}

/// Leaves visit_mark_ on the links and the unfrozen flows that take part.
void FairShare::collect_components() {
  const std::uint64_t seen = ++visit_mark_;
  link_list_.clear();
  ceilings_.clear();
  recent_ceilings_.fill({-1, 0});
  const auto visit = [&](std::uint32_t link) {
    if (links_[link].visit_mark != seen && !links_[link].uses.empty()) {
      links_[link].visit_mark = seen;
      link_list_.push_back(link);
    }
  };
  std::ranges::for_each(edits_.links, visit);
  component_work_ = 0;
  // The list grows as it is walked.
  for (std::size_t next = 0; next < link_list_.size(); ++next) {
    for (const Use use : links_[link_list_[next]].uses) {
      ++component_work_;
      FlowState& flow = flows_[use.flow];
      if (flow.visit_mark != seen) {
        flow.visit_mark = seen;
        edits_.flows.push_back(use.flow);
        list_by_ceiling(use.flow);
        for (const Hop hop : hops_of(flow)) {
          if (links_[hop.link].is_crowded()) {
            visit(hop.link);
          }
        }
      }
    }
  }
}

void FairShare::freeze(Flow index, std::int64_t rate) {
  FlowState& flow = flows_[index];
  if (flow.visit_mark != visit_mark_) {
    return;
  }
  flow.visit_mark = 0;
  for (const Hop hop : hops_of(flow)) {
    if (LinkState& link = links_[hop.link]; link.visit_mark == visit_mark_) {
      link.unused -= rate * flow.transfers * hop.weight;
      link.unfrozen -= flow.transfers * hop.weight;
    }
  }
}

/// Shares only grow, so a stale candidate is too low and can be corrected when it comes up.
void FairShare::freeze_links_at(std::int64_t level) {
  link_list_.clear();
  while (!candidates_.empty() && candidates_.front().first == level) {
    const std::uint32_t index = pop_lowest(candidates_).second;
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
    for (const Use use : links_[index].uses) {
      freeze(use.flow, level);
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
    link.unfrozen = link.transfers;
    if (link.is_crowded()) {
      candidates_.emplace_back(link.unused / link.unfrozen, index);
    }
  }
  std::make_heap(candidates_.begin(), candidates_.end(), std::greater<>());
  std::make_heap(ceilings_.begin(), ceilings_.end(), std::greater<>());
  while (!candidates_.empty()) {
    const std::int64_t level = candidates_.front().first;
    freeze_flows_up_to(level);
    freeze_links_at(level);
  }
}

}  // namespace rankcast
