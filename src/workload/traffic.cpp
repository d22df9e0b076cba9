#include "workload/traffic.h"

#include <algorithm>

#include "base/random.h"

namespace rankcast {
namespace {

Traffic collect_traffic(const RankTrace& trace, std::span<const std::uint32_t> first_slots) {
  const Program& program = *trace.program;
  const Exchange empty{.program = &program};
  Traffic traffic{std::vector(trace.groups.size(), empty), std::vector(trace.peers.size(), empty),
                  std::vector(trace.peers.size(), empty)};
  for (std::uint32_t i = 0; i < program.nodes.size(); ++i) {
    const Node& node = program.nodes[i];
    if (node.kind == NodeKind::collective) {
      Exchange& exchange = traffic.collectives[first_slots[node.slot]];
      exchange.nodes.push_back(i);
      exchange.hash = keyed_random(exchange.hash, pairing_hash(node));
    } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      auto& side = node.kind == NodeKind::send ? traffic.sends : traffic.receives;
      side[first_slots[trace.groups.size() + node.slot]].nodes.push_back(i);
    }
  }
  for (auto* side : {&traffic.sends, &traffic.receives}) {
    for (Exchange& exchange : *side) {
      std::ranges::stable_sort(exchange.nodes, {}, [&](auto i) { return program.nodes[i].tag; });
      for (const std::uint32_t i : exchange.nodes) {
        exchange.hash = keyed_random(exchange.hash, pairing_hash(program.nodes[i]));
      }
    }
  }
  return traffic;
}

}  // namespace

std::uint64_t pairing_hash(const Node& node) {
  const std::int64_t bytes = node.bytes ? node.bytes->count() : -1;
  if (node.kind != NodeKind::collective) {
    return keyed_random(0, node.tag, bytes);
  }
  const bool sizes_may_differ = node.collective == Collective::alltoall && node.bytes;
  return keyed_random(1, node.collective, sizes_may_differ ? 0 : bytes, node.root,
                      node.dimensions.value_or(~0U));
}

const Traffic& TrafficCache::of(const RankTrace& trace) {
  FirstSlots& first_slots = key_.second;
  const auto add_slots = [&](const auto& partners) {
    sorted_.clear();
    for (std::uint32_t slot = 0; slot < partners.size(); ++slot) {
      sorted_.emplace_back(partners[slot].index(), slot);
    }
    std::sort(sorted_.begin(), sorted_.end());
    const std::size_t base = first_slots.size();
    first_slots.resize(base + partners.size());
    for (std::size_t i = 0, run = 0; i < sorted_.size(); ++i) {
      run = sorted_[i].first == sorted_[run].first ? run : i;
      first_slots[base + sorted_[i].second] = sorted_[run].second;
    }
  };
  key_.first = trace.program.get();
  first_slots.clear();
  add_slots(trace.groups);
  add_slots(trace.peers);
  const auto [entry, is_new] = known_.try_emplace(key_);
  if (is_new) {
    entry->second = collect_traffic(trace, first_slots);
  }
  return entry->second;
}

}  // namespace rankcast
