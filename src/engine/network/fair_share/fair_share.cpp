#include "engine/network/fair_share/fair_share.h"

#include <algorithm>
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

void FairShare::add(Flow flow, std::span<const LinkId> links,
                    std::span<const std::uint32_t> weights, Rate limit) {
  if (flow >= flows_.size()) {
    flows_.resize(flow + 1);
  }
  FlowState& state = flows_[flow];
  state.ceiling = limit.count();
  for (std::uint32_t hop = 0; hop < links.size(); ++hop) {
    const std::uint32_t index = state_of(links[hop]);
    LinkState& link = links_[index];
    state.ceiling = std::min(state.ceiling, link.capacity);
    state.hops.push_back(
        {index, static_cast<std::uint32_t>(link.uses.size()), weights.empty() ? 1 : weights[hop]});
    link.uses.push_back({flow, hop});
  }
  update_rate(state);
  set_transfers(flow, 1);
}

void FairShare::update_rate(FlowState& flow) {
  std::int64_t rate = flow.ceiling;
  for (const Hop hop : flow.hops) {
    rate = std::min(rate, links_[hop.link].level);
  }
  if (rate != flow.rate) {
    for (const Hop hop : flow.hops) {
      links_[hop.link].load += Int128{flow.transfers * hop.weight} * (rate - flow.rate);
    }
    flow.rate = rate;
  }
}

void FairShare::set_transfers(Flow flow, std::int64_t transfers) {
  FlowState& state = flows_[flow];
  const std::int64_t added = transfers - std::exchange(state.transfers, transfers);
  for (const Hop hop : state.hops) {
    LinkState& link = links_[hop.link];
    link.transfers += added * hop.weight;
    link.demand += Int128{added * hop.weight} * state.ceiling;
    link.load += Int128{added * hop.weight} * state.rate;
    if (link.transfers == 0) {
      link.level = link.due_level = no_level;
    } else if (link.may_need_level()) {
      mark_edited(hop.link);
    }
  }
  if (transfers == 0) {
    detach(state);
  } else {
    state.reported_rate = -1;
    edits_.flows.push_back(flow);
  }
}

void FairShare::detach(FlowState& flow) {
  for (const Hop hop : flow.hops) {
    std::vector<Use>& uses = links_[hop.link].uses;
    const Use moved = uses.back();
    uses[hop.use] = moved;
    flows_[moved.flow].hops[moved.hop].use = hop.use;
    uses.pop_back();
  }
  flow.hops.clear();
}

std::span<const FairShare::Flow> FairShare::solve() {
  if (!edits_.links.empty()) {
    if (!try_propagation()) {
      solve_components();
    }
    edits_.links.clear();
    ++edit_mark_;
  }
  changed_.clear();
  for (const Flow flow : edits_.flows) {
    FlowState& state = flows_[flow];
    update_rate(state);
    if (!state.hops.empty() && state.rate != state.reported_rate) {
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
