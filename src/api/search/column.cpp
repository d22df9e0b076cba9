#include "api/search/column.h"

#include <algorithm>
#include <utility>

#include "workload/group_role.h"

namespace rankcast::layouts {
namespace {

bool joins_replicas(const Group& group) {
  const auto role = role_of_group(group.name);
  return role == GroupRole::data || role == GroupRole::pipeline;
}

std::uint32_t node_of(const Cluster& cluster, Rank rank) {
  return cluster.gpu(cluster.gpu_of(rank)).node;
}

/// Of the members in the first one's node. A ring enters at each, up to the library's limit.
double messages_of_rings(const Group& group, const Cluster& cluster) {
  constexpr double most_rings = 16;
  const auto inside = static_cast<double>(
      std::ranges::count(group.members, node_of(cluster, group.members.front()),
                         [&](Rank member) { return node_of(cluster, member); }));
  const auto members = static_cast<double>(group.members.size());
  return inside * (inside < members ? std::min(inside, most_rings) : 1) * (members - 1);
}

/// How a group's members are spread over nodes.
class Spread {
 public:
  explicit Spread(const PlacedCluster& placed) : placed_(placed), inside_(placed.limits.nodes()) {}

  /// Calls `visit` with each node that has members, and their number.
  template <typename Visit>
  void for_each_node(const Group& group, const Visit& visit) {
    for (const Rank member : group.members) {
      ++inside_[node_of(placed_.cluster(), member)];
    }
    for (const Rank member : group.members) {
      const std::uint32_t node = node_of(placed_.cluster(), member);
      if (const std::int64_t inside = std::exchange(inside_[node], 0); inside > 0) {
        visit(node, inside);
      }
    }
  }

 private:
  const PlacedCluster& placed_;
  std::vector<std::int64_t> inside_;
};

std::int64_t worst_place(const Workload& workload, const PlacedCluster& placed,
                         std::int64_t places) {
  // The slowness of its slowest GPU, and the members that lie outside their group's fullest node.
  std::vector<std::pair<double, std::int64_t>> faults(static_cast<std::size_t>(places));
  for (std::size_t rank = 0; rank < workload.ranks.size(); ++rank) {
    double& slowness = faults[rank % faults.size()].first;
    slowness = std::max(slowness, 1 / placed.speed_of(placed.cluster().gpu_of(Rank(rank))));
  }
  Spread spread(placed);
  for (const Group& group : workload.groups) {
    if (joins_replicas(group)) {
      continue;
    }
    std::int64_t fullest = 0;
    spread.for_each_node(
        group, [&](std::uint32_t, std::int64_t inside) { fullest = std::max(fullest, inside); });
    for (const Rank member : group.members) {
      faults[member.index() % faults.size()].second += std::ssize(group.members) - fullest;
    }
  }
  return std::ranges::max_element(faults) - faults.begin();
}

}  // namespace

Column::Column(const generator::Setup& setup, Placements& placements, const Workload* step)
    : stage_ranks_(setup.stage_ranks()) {
  Workload workload;
  workload.ranks.resize(static_cast<std::size_t>(setup.ranks()));
  axes_.emplace(setup, workload);
  placed_ = &placements.of(step != nullptr ? *step : workload);
  // With skew the first place has the busiest experts. Without, every place has the same work.
  const bool is_even = setup.options.expert_skew == 0;
  place_ = is_even ? worst_place(workload, *placed_, stage_ranks_) : 0;
  for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
    std::vector<Slot>& slots = slots_.emplace_back();
    for (const GroupId id : workload.ranks[rank(stage).index()].groups) {
      const Group& group = workload.groups[id.index()];
      slots.push_back({placed_->floors.id_of(group), joins_replicas(group)});
    }
  }
  for (const GroupId id : workload.ranks.front().groups) {
    const Group& group = workload.groups[id.index()];
    ring_messages_ += joins_replicas(group) ? messages_of_rings(group, placed_->cluster()) : 0;
  }
  if (is_even) {
    add_link_costs(workload, step != nullptr || !placements.follows_traffic());
  }
}

void Column::add_link_costs(const Workload& workload, bool knows_nodes) {
  const LinkLimits& limits = placed_->limits;
  Spread spread(*placed_);
  std::vector<std::optional<ByteCosts>> least(slots_.front().size());
  for (std::size_t id = 0; id < workload.groups.size(); ++id) {
    const Group& group = workload.groups[id];
    const Rank first = group.members.front();
    const std::vector<GroupId>& own_groups = workload.ranks[first.index()].groups;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(own_groups, GroupId(id)) - own_groups.begin());
    const std::int64_t stage = first.index() / stage_ranks_;
    Slot& slot = slots_[static_cast<std::size_t>(stage)][index];
    const std::uint32_t own_node = node_of(placed_->cluster(), rank(stage));
    slot.anywhere = limits.at_gpu(std::ssize(group.members));
    ByteCosts costs = slot.anywhere;
    spread.for_each_node(group, [&](std::uint32_t node, std::int64_t inside) {
      const ByteCosts at_node =
          knows_nodes ? limits.at_node(node, inside, std::ssize(group.members)) : ByteCosts();
      costs.raise_to(at_node);
      slot.at_own_node.add(node == own_node ? at_node : ByteCosts());
    });
    costs.lower_to(least[index].value_or(costs));
    least[index] = costs;
  }
  for (std::vector<Slot>& slots : slots_) {
    for (std::size_t index = 0; index < slots.size(); ++index) {
      slots[index].as_placed = least[index].value_or(ByteCosts());
    }
  }
}

}  // namespace rankcast::layouts
