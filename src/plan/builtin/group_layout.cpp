#include "plan/builtin/group_layout.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace rankcast::collectives {
namespace {

std::vector<std::uint32_t> run_lengths(std::span<const Rank> sorted,
                                       const std::function<std::uint32_t(Rank)>& key) {
  std::vector<std::uint32_t> lengths;
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    if (index == 0 || key(sorted[index]) != key(sorted[index - 1])) {
      lengths.push_back(0);
    }
    ++lengths.back();
  }
  return lengths;
}

/// Ends a dimension after each of these runs, if they are equal.
void end_dimension(GroupLayout& layout, const std::vector<std::uint32_t>& runs,
                   std::uint32_t of_cluster) {
  const auto size = runs.front() / layout.span();
  if (size > 1 && std::ranges::count(runs, runs.front()) == std::ssize(runs)) {
    layout.dimensions.push_back({size, of_cluster});
  }
}

}  // namespace

std::uint32_t GroupLayout::span() const { return stride(dimensions.size()); }

std::uint32_t GroupLayout::stride(std::size_t dimension) const {
  std::uint32_t product = 1;
  for (const auto& inner : std::span(dimensions).first(dimension)) {
    product *= inner.size;
  }
  return product;
}

std::vector<std::uint32_t> GroupLayout::node_of_members() const {
  std::vector<std::uint32_t> node_of(members);
  std::uint32_t index = 0;
  for (std::uint32_t node = 0; node < node_sizes.size(); ++node) {
    for (std::uint32_t left = node_sizes[node]; left > 0; --left) {
      node_of[member_at(index++)] = node;
    }
  }
  return node_of;
}

std::uint32_t GroupLayout::node_rings() const {
  return node_sizes.size() < 2 ? 1 : std::ranges::min(node_sizes);
}

GroupLayout layout_of(const Cluster& cluster, std::span<const Rank> members) {
  const auto node_of = [&](Rank rank) {
    const GpuId gpu = cluster.gpu_of(rank);
    return cluster.dimensions.size() < 2 ? cluster.gpus.at(gpu.index()).node
                                         : gpu.index() / cluster.dimensions.front();
  };
  GroupLayout layout;
  layout.members = static_cast<std::uint32_t>(members.size());
  std::vector<std::int32_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  const auto location = [&](std::size_t member) {
    return std::pair(node_of(members[member]), cluster.gpu_of(members[member]));
  };
  if (!std::ranges::is_sorted(order, {}, location)) {
    std::ranges::sort(order, {}, location);
    layout.order = std::move(order);
  }
  std::vector<Rank> sorted(members.size());
  for (std::uint32_t index = 0; index < layout.members; ++index) {
    sorted[index] = members[layout.member_at(index)];
  }

  layout.node_sizes = run_lengths(sorted, node_of);
  if (cluster.dimensions.size() == 1) {
    end_dimension(layout, {layout.members}, 0);
    return layout;
  }
  end_dimension(layout, layout.node_sizes, 0);
  std::uint32_t number = 1;
  for (auto block = cluster.dimensions.empty() ? 0 : cluster.dimensions.front();
       number < cluster.dimensions.size(); ++number) {
    block *= cluster.dimensions[number];
    end_dimension(
        layout,
        run_lengths(sorted, [&](Rank rank) { return cluster.gpu_of(rank).index() / block; }),
        number);
  }
  end_dimension(layout, {layout.members}, number);
  return layout;
}

GroupLayout select_dimensions(const GroupLayout& layout, std::uint32_t mask) {
  std::vector<std::size_t> digits(layout.dimensions.size());
  std::iota(digits.begin(), digits.end(), 0);
  const auto left_out = std::ranges::stable_partition(digits, [&](std::size_t digit) {
    const auto bit = layout.dimensions[digit].of_cluster;
    return bit < 32 && ((mask >> bit) & 1U) != 0;
  });
  if (left_out.empty()) {
    return layout;
  }
  GroupLayout selected;
  selected.members = layout.members;
  for (const auto digit : std::span(digits).first(digits.size() - left_out.size())) {
    selected.dimensions.push_back(layout.dimensions[digit]);
  }
  for (std::uint32_t index = 0; index < layout.members; ++index) {
    std::uint32_t rest = index;
    std::uint32_t old_index = 0;
    for (const auto digit : digits) {
      old_index += rest % layout.dimensions[digit].size * layout.stride(digit);
      rest /= layout.dimensions[digit].size;
    }
    selected.order.push_back(static_cast<std::int32_t>(layout.member_at(old_index)));
  }
  return selected;
}

}  // namespace rankcast::collectives
