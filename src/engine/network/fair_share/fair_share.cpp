#include "engine/network/fair_share/fair_share.h"

#include <algorithm>
#include <functional>

namespace rankcast {

FairShare::FairShare(std::span<const Rate> capacities, bool propagate)
    : links_(capacities.size()), propagate_(propagate) {
  for (std::size_t link = 0; link < capacities.size(); ++link) {
    links_[link].capacity = std::min(capacities[link].count(), no_level - 1);
  }
}

void FairShare::add(Flow flow, std::span<const LinkId> links) {
  if (flow >= flows_.size()) {
    flows_.resize(flow + 1);
  }
  FlowState& state = flows_[flow];
  state.rate = -1;
  bool alone = true;
  std::int64_t narrowest = no_level;
  for (const LinkId id : links) {
    LinkState& link = links_[id.index()];
    alone = alone && link.uses.empty();
    narrowest = std::min(narrowest, link.capacity);
    link.uses.push_back({flow, static_cast<std::uint32_t>(state.hops.size())});
    state.hops.push_back({id.index(), static_cast<std::uint32_t>(link.uses.size() - 1)});
  }
  for (const LinkId id : links) {
    LinkState& link = links_[id.index()];
    if (!alone) {
      mark_edited(id.index());
    } else if (link.capacity == narrowest) {
      link.level = link.due_level = narrowest;
    }
  }
  edits_.flows.push_back(flow);
}

void FairShare::remove(Flow flow) {
  for (const Hop hop : flows_[flow].hops) {
    LinkState& link = links_[hop.link];
    const Use moved = link.uses.back();
    link.uses[hop.use] = moved;
    flows_[moved.flow].hops[moved.hop].use = hop.use;
    link.uses.pop_back();
    if (link.uses.empty()) {
      link.level = link.due_level = no_level;
    } else {
      mark_edited(hop.link);
    }
  }
  flows_[flow].hops.clear();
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
    std::int64_t rate = no_level;
    for (const Hop hop : state.hops) {
      rate = std::min(rate, links_[hop.link].level);
    }
    if (!state.hops.empty() && rate != state.rate) {
      state.rate = rate;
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

FairShare::Candidate FairShare::pop_candidate() {
  std::pop_heap(candidates_.begin(), candidates_.end(), std::greater<>());
  const Candidate lowest = candidates_.back();
  candidates_.pop_back();
  return lowest;
}

}  // namespace rankcast
