#include "plan/synthesis/max_flow.h"

#include <algorithm>
#include <utility>

namespace rankcast::synthesis {

std::uint32_t MaxFlow::add_node() {
  nodes_.emplace_back();
  return nodes_.size() - 1;
}

void MaxFlow::remove_last_node() {
  while (nodes_.back().first != none) {
    const Half backwards = halves_.back();
    halves_.pop_back();
    nodes_.back().first = backwards.next;
    nodes_[backwards.from].first = halves_.back().next;
    halves_.pop_back();
    capacities_.pop_back();
  }
  nodes_.pop_back();
}

std::uint32_t MaxFlow::add_arc(std::uint32_t from, std::uint32_t to, Flow capacity) {
  halves_.push_back({from, std::exchange(nodes_[to].first, halves_.size())});
  halves_.push_back({to, std::exchange(nodes_[from].first, halves_.size())});
  capacities_.push_back(capacity);
  return capacities_.size() - 1;
}

void MaxFlow::reset() {
  room_.resize(halves_.size());
  for (std::size_t arc = 0; arc < capacities_.size(); ++arc) {
    room_[2 * arc] = capacities_[arc];
    room_[2 * arc + 1] = 0;
  }
  for (Node& node : nodes_) {
    node.left = node.supply;
  }
}

Flow MaxFlow::push_from(std::uint32_t node, std::uint32_t sink, Flow most) {
  const auto next = [&](std::uint32_t at) { return halves_[nodes_[at].onward ^ 1].from; };
  Flow amount = std::min(most, nodes_[node].left);
  for (std::uint32_t at = node; at != sink && amount > 0; at = next(at)) {
    amount = std::min(amount, room_[nodes_[at].onward]);
  }
  for (std::uint32_t at = node; at != sink && amount > 0; at = next(at)) {
    room_[nodes_[at].onward] -= amount;
    room_[nodes_[at].onward ^ 1] += amount;
  }
  nodes_[node].left -= amount;
  return amount;
}

Flow MaxFlow::fill(std::uint32_t sink, Flow wanted) {
  Flow total = push_from(sink, sink, wanted);
  // Each pass grows one tree from the sink and drains every supply along it.
  for (Flow before = -1; total > before && total < wanted;) {
    before = total;
    nodes_[sink].seen = ++search_;
    queue_.assign(1, sink);
    for (std::size_t next = 0; next < queue_.size() && total < wanted; ++next) {
      const Node& at = nodes_[queue_[next]];
      if (next > 0 && room_[at.onward] == 0) {
        continue;
      }
      for (std::uint32_t half = at.first; half != none; half = halves_[half].next) {
        const std::uint32_t from = halves_[half].from;
        Node& node = nodes_[from];
        if (node.seen == search_ || room_[half] == 0) {
          continue;
        }
        node.seen = search_;
        node.onward = half;
        total += node.left > 0 ? push_from(from, sink, wanted - total) : 0;
        // A supply that was not drained has filled its way to the sink.
        if (node.left == 0) {
          queue_.push_back(from);
        }
      }
    }
  }
  return total;
}

}  // namespace rankcast::synthesis
