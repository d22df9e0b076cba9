#include "engine/sweep/program_order.h"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <utility>

namespace rankcast::engine {
namespace {

/// Takes the order of ids for granted, and then proves it. That is sound, since it holds up to the
/// first pick that breaks it, and the proof for that pick uses only earlier ones.
class OrderProver {
 public:
  explicit OrderProver(const CompiledProgram& program)
      : program_(program),
        count_(static_cast<std::uint32_t>(program.nodes.size())),
        place_(count_),
        visited_(count_),
        visits_left_(100'000 + std::int64_t{64} * count_) {}

  std::optional<ProgramOrder> prove() && {
    list_parents_and_turns();
    if (!sort_nodes() || !std::ranges::all_of(order_.sorted, [&](std::uint32_t node) {
          return keeps_its_turn(node);
        })) {
      return std::nullopt;
    }
    return std::move(order_);
  }

 private:
  void list_parents_and_turns() {
    order_.parents = Lists<std::uint32_t>::gather(count_, [&](const auto& add) {
      for (std::uint32_t index = 0; index < count_; ++index) {
        const CompiledNode& node = program_.nodes[index];
        for (std::uint32_t edge = node.first_successor; edge < node.end_successor; ++edge) {
          add(program_.successors[edge].node, index);
        }
      }
    });
    order_.turn_after.assign(count_, none);
    order_.collectives.resize(program_.collectives_in_slot.size());
    std::array<std::uint32_t, 3> last_in_queue{none, none, none};
    for (std::uint32_t index = 0; index < count_; ++index) {
      const CompiledNode& node = program_.nodes[index];
      std::uint32_t& turn_after = order_.turn_after[index];
      if (node.kind == NodeKind::collective) {
        std::vector<std::uint32_t>& earlier = order_.collectives[node.sequence];
        turn_after = earlier.empty() ? none : earlier.back();
        earlier.push_back(index);
      } else if (node.queue != Queue::unqueued) {
        turn_after = std::exchange(last_in_queue[static_cast<std::size_t>(node.queue)], index);
      }
    }
  }

  bool sort_nodes() {
    using Key = std::pair<bool, std::uint32_t>;
    std::priority_queue<Key, std::vector<Key>, std::greater<>> ready;
    std::vector<std::uint32_t> awaited(count_);
    std::vector<std::uint32_t> next_in_turn(count_, none);
    const auto count_down = [&](std::uint32_t node) {
      if (--awaited[node] == 0) {
        ready.emplace(program_.nodes[node].kind != NodeKind::collective, node);
      }
    };
    for (std::uint32_t node = 0; node < count_; ++node) {
      awaited[node] = static_cast<std::uint32_t>(order_.parents[node].size()) + 1;
      if (order_.turn_after[node] != none) {
        ++awaited[node];
        next_in_turn[order_.turn_after[node]] = node;
      }
      count_down(node);
    }
    while (!ready.empty()) {
      const std::uint32_t index = ready.top().second;
      ready.pop();
      place_[index] = static_cast<std::uint32_t>(order_.sorted.size());
      order_.sorted.push_back(index);
      const CompiledNode& node = program_.nodes[index];
      for (std::uint32_t edge = node.first_successor; edge < node.end_successor; ++edge) {
        count_down(program_.successors[edge].node);
      }
      if (next_in_turn[index] != none) {
        count_down(next_in_turn[index]);
      }
    }
    return order_.sorted.size() == count_;
  }

  /// It does if the node before it has ended when it is ready, or is ready no later and wins ties.
  bool keeps_its_turn(std::uint32_t node) {
    const std::uint32_t before = order_.turn_after[node];
    if (before == none) {
      return true;
    }
    if (is_ready_after(node, {&before, 1})) {
      order_.turn_after[node] = none;
      return true;
    }
    const bool wins_ties = program_.nodes[node].kind == NodeKind::collective ||
                           program_.nodes[before].priority >= program_.nodes[node].priority;
    return wins_ties && is_ready_after(node, order_.parents[before]);
  }

  /// Whether all of `earlier` have ended when the node is ready. False if the search gives up.
  bool is_ready_after(std::uint32_t node, std::span<const std::uint32_t> earlier) {
    std::uint32_t lowest = none;
    for (const std::uint32_t other : earlier) {
      lowest = std::min(lowest, place_[other]);
    }
    ++search_;
    const auto visit = [&](std::uint32_t other) {
      if (place_[other] >= lowest && std::exchange(visited_[other], search_) != search_) {
        stack_.push_back(other);
      }
    };
    std::ranges::for_each(order_.parents[node], visit);
    while (!stack_.empty()) {
      const std::uint32_t next = stack_.back();
      stack_.pop_back();
      if (--visits_left_ > 0) {
        order_.for_each_earlier(next, visit);
      }
    }
    return std::ranges::all_of(earlier,
                               [&](std::uint32_t other) { return visited_[other] == search_; });
  }

  const CompiledProgram& program_;
  std::uint32_t count_;
  ProgramOrder order_;
  std::vector<std::uint32_t> place_;    ///< In order_.sorted.
  std::vector<std::uint32_t> visited_;  ///< By the last search that came there.
  std::uint32_t search_ = 0;
  std::int64_t visits_left_;  ///< Keeps the proof linear in the nodes.
  std::vector<std::uint32_t> stack_;
};

}  // namespace

std::optional<ProgramOrder> order_program(const CompiledProgram& program) {
  return OrderProver(program).prove();
}

CollectiveBounds::CollectiveBounds(const ProgramOrder& order,
                                   std::span<const std::uint32_t> collectives)
    : ended(order.sorted.size()), later(order.sorted.size(), collectives.size()) {
  for (std::uint32_t number = 0; number < collectives.size(); ++number) {
    ended[collectives[number]] = number + 1;
    later[collectives[number]] = number;
  }
  for (const std::uint32_t node : order.sorted) {
    order.for_each_earlier(
        node, [&](std::uint32_t other) { ended[node] = std::max(ended[node], ended[other]); });
  }
  for (auto node = order.sorted.rbegin(); node != order.sorted.rend(); ++node) {
    order.for_each_earlier(
        *node, [&](std::uint32_t other) { later[other] = std::min(later[other], later[*node]); });
  }
}

Lists<CollectiveRange> find_concurrent_collectives(const CompiledProgram& program,
                                                   const ProgramOrder& order,
                                                   std::span<const Time> costs) {
  std::vector<std::pair<std::uint32_t, CollectiveRange>> found;
  for (std::uint32_t slot = 0; slot < order.collectives.size(); ++slot) {
    const std::vector<std::uint32_t>& collectives = order.collectives[slot];
    const auto is_simulated = [&](std::uint32_t node) { return costs[node] == no_time; };
    if (std::ranges::none_of(collectives, is_simulated)) {
      continue;
    }
    const auto [ended, later] = CollectiveBounds(order, collectives);
    for (std::uint32_t index = 0; index < program.nodes.size(); ++index) {
      const CompiledNode& node = program.nodes[index];
      if (node.kind == NodeKind::compute && !node.on_cpu && ended[index] < later[index]) {
        found.push_back({index, {slot, ended[index], later[index]}});
      }
    }
  }
  return Lists<CollectiveRange>::gather(program.nodes.size(), [&](const auto& add) {
    for (const auto& [node, range] : found) {
      add(node, range);
    }
  });
}

}  // namespace rankcast::engine
