#include "engine/network/fair_share/fair_share.h"

#include <algorithm>
#include <cassert>
#include <functional>

namespace rankcast {

FairShare::FairShare(std::size_t links, std::function<Rate(LinkId)> capacity_of, bool propagate)
    : capacity_of_(std::move(capacity_of)),
      state_of_link_(links, unused_link),
      propagate_(propagate) {}

std::uint32_t FairShare::state_of(LinkId link) {
  std::uint32_t& index = state_of_link_[link.index()];
  if (index == unused_link) {
    index = static_cast<std::uint32_t>(links_.size());
    links_.emplace_back().capacity = std::min(capacity_of_(link).count(), no_level - 1);
  }
  return index;
}

void FairShare::renew_capacity(LinkId link) {
  links_[state_of(link)].capacity = std::min(capacity_of_(link).count(), no_level - 1);
}

FairShare::Flow FairShare::add(std::span<const LinkId> links,
                               std::span<const std::uint32_t> weights) {
  const auto first_hop = static_cast<std::uint32_t>(hops_.size());
  for (std::size_t hop = 0; hop < links.size(); ++hop) {
    hops_.push_back({state_of(links[hop]), 0, weights.empty() ? 1 : weights[hop]});
  }
  flows_.push_back({first_hop, static_cast<std::uint32_t>(hops_.size())});
  return static_cast<Flow>(flows_.size() - 1);
}

void FairShare::attach(Flow flow, Rate limit) {
  FlowState& state = flows_[flow];
  std::int64_t ceiling = limit.count();
  std::int64_t level = no_level;
  for (std::uint32_t hop = state.first_hop; hop < state.end_hop; ++hop) {
    LinkState& link = links_[hops_[hop].link];
    ceiling = std::min(ceiling, link.capacity);
    level = std::min(level, link.level);
    hops_[hop].use = static_cast<std::uint32_t>(link.uses.size());
    link.uses.push_back({flow, hop});
  }
  state.ceiling = ceiling;
  state.rate = std::min(ceiling, level);
  state.reported_rate = -1;
  edits_.flows.push_back(flow);
}

void FairShare::detach(const FlowState& flow) {
  for (const Hop hop : hops_of(flow)) {
    std::vector<Use>& uses = links_[hop.link].uses;
    uses[hop.use] = uses.back();
    hops_[uses.back().hop].use = hop.use;
    uses.pop_back();
  }
}

void FairShare::update_rate(FlowState& flow) {
  std::int64_t rate = flow.ceiling;
  for (const Hop hop : hops_of(flow)) {
    rate = std::min(rate, links_[hop.link].level);
  }
  if (rate != flow.rate) {
    for (const Hop hop : hops_of(flow)) {
      links_[hop.link].load += Int128{flow.transfers * hop.weight} * (rate - flow.rate);
    }
    flow.rate = rate;
  }
}

void FairShare::set_transfers(Flow flow, std::int64_t transfers, Rate limit) {
  FlowState& state = flows_[flow];
  const std::int64_t before = std::exchange(state.transfers, transfers);
  if (transfers == before) {
    return;
  }
  if (before == 0) {
    attach(flow, limit);
  }
  for (const Hop hop : hops_of(state)) {
    LinkState& link = links_[hop.link];
    const std::int64_t added = (transfers - before) * hop.weight;
    link.transfers += added;
    link.demand += Int128{added} * state.ceiling;
    link.load += Int128{added} * state.rate;
    assert(link.transfers >= 0 && link.load >= 0 && link.load <= link.demand);
    if (link.transfers == 0) {
      link.level = link.due_level = no_level;
    } else if (link.may_need_level()) {
      mark_edited(hop.link);
    }
  }
  if (transfers == 0) {
    detach(state);
  }
}

std::span<const FairShare::Flow> FairShare::solve() {
  // Propagation keeps the rates up to date itself.
  const bool levels_moved = !edits_.links.empty() && !try_propagation();
  if (levels_moved) {
    solve_components();
  }
  if (!edits_.links.empty()) {
    edits_.links.clear();
    ++edit_mark_;
  }
  changed_.clear();
  for (const Flow flow : edits_.flows) {
    FlowState& state = flows_[flow];
    if (state.transfers == 0) {
      continue;
    }
    if (levels_moved) {
      update_rate(state);
    }
    if (state.rate != state.reported_rate) {
      state.reported_rate = state.rate;
      changed_.push_back(flow);
    }
  }
  edits_.flows.clear();
  return changed_;
}

void FairShare::suspend() {
  std::swap(edits_, suspended_);
  ++edit_mark_;
}

void FairShare::resume() {
  std::swap(edits_, suspended_);
  edits_.links.insert(edits_.links.end(), suspended_.links.begin(), suspended_.links.end());
  edits_.flows.insert(edits_.flows.end(), suspended_.flows.begin(), suspended_.flows.end());
  suspended_.links.clear();
  suspended_.flows.clear();
}

void FairShare::mark_edited(std::uint32_t link) {
  if (links_[link].edited_mark != edit_mark_) {
    links_[link].edited_mark = edit_mark_;
    edits_.links.push_back(link);
  }
}

void FairShare::push_candidate(std::int64_t level, std::uint32_t link) {
  candidates_.emplace_back(level, link);
  std::push_heap(candidates_.begin(), candidates_.end(), std::greater<>());
}

FairShare::Candidate FairShare::pop_lowest(std::vector<Candidate>& heap) {
  std::pop_heap(heap.begin(), heap.end(), std::greater<>());
  const Candidate lowest = heap.back();
  heap.pop_back();
  return lowest;
}

}  // namespace rankcast
