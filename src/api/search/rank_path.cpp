#include "api/search/rank_path.h"

#include "workload/costs/costs.h"

namespace rankcast::layouts {
namespace {

constexpr Time no_offset = Time() - time_limit;

}  // namespace

std::vector<Time> costs_of(std::shared_ptr<const Program> program, const Scenario& scenario) {
  Workload workload;
  workload.ranks.push_back({.program = std::move(program)});
  Warnings repeated_by_runs;
  return *make_rank_programs(workload, *scenario.cluster, scenario.costs, repeated_by_runs)
              .front()
              .costs;
}

StagePrices::StagePrices(const Column& column, std::int64_t stage, Timed timed, Jitter jitter)
    : column_(column), stage_(stage), timed_(timed), jitter_(jitter) {
  const PlacedCluster& placed = column.placed();
  gpu_scale_ = placed.scenario.costs.compute_scale /
               (timed < Timed::none ? placed.highest_speed
                                    : placed.speed_of(placed.cluster().gpu_of(column.rank(stage))));
}

Time StagePrices::compute(const Node& node, Time cost) const {
  if (node.on_cpu) {
    return cost;
  }
  return draws_jitter_ ? gpu_compute_time(cost, gpu_scale_, jitter_, column_.rank(stage_), node.id)
                       : scaled(cost, gpu_scale_ * (1 - jitter_.amplitude));
}

CollectiveFloor StagePrices::collective(const Node& node) {
  const Column::Slot& slot = slots()[node.slot];
  if (timed_ < Timed::none) {
    const ByteCosts& costs = timed_ == Timed::by_gpu_links ? slot.anywhere : slot.as_placed;
    return CollectiveFloor::of(std::max(costs.inwards(node), costs.outwards(node)),
                               column_.placed().scenario.rules.overlap_slowdown);
  }
  if (timed_ == Timed::none || (slot.joins_replicas && timed_ != Timed::all)) {
    return {};
  }
  const auto [floor, is_new] = collectives_.try_emplace(
      {node.slot, node.collective, node.bytes.value_or(Bytes()), node.pair_sizes.get()});
  if (is_new) {
    floor->second = column_.placed().floors.of_collective(slot.group, column_.rank(stage_), node);
  }
  return floor->second;
}

void Load::add(const Load& other, std::int64_t times) {
  compute += other.compute * times;
  inwards += other.inwards * times;
  outwards += other.outwards * times;
  collectives.resize(std::max(collectives.size(), other.collectives.size()));
  for (std::size_t slot = 0; slot < other.collectives.size(); ++slot) {
    collectives[slot].time += other.collectives[slot].time * times;
    collectives[slot].hindrance += other.collectives[slot].hindrance * times;
  }
}

Time Load::least_time() const {
  Time least = compute;
  for (const CollectiveFloor& sum : collectives) {
    least = std::max({least, sum.time, compute + sum.hindrance});
  }
  return least;
}

RankPath::RankPath(const Program& program, std::span<const Time> costs, StagePrices& prices)
    : program_(program),
      costs_(costs),
      prices_(prices),
      joint_offsets_(program.nodes.size(), no_offset),
      communicator_free_(prices.slots().size()),
      load_{.collectives = std::vector<CollectiveFloor>(prices.slots().size())} {
  ends_.reserve(program.nodes.size());
}

const Node* RankPath::advance() {
  while (next() < program_.nodes.size()) {
    const Node& node = program_.nodes[next()];
    if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      return &node;
    }
    if (node.kind == NodeKind::collective) {
      add_collective(node);
    } else {
      add_compute(node);
    }
  }
  return nullptr;
}

Time RankPath::reached() const { return end_of(program_.dependencies_of(next())); }

void RankPath::end_message(Time end) { ends_.push_back(end); }

Time RankPath::end_of(std::span<const std::uint32_t> nodes) const {
  const bool awaits_all_compute = std::ranges::find(nodes, last_compute_) != nodes.end();
  Time end;
  for (const std::uint32_t node : nodes) {
    end = std::max(
        {end, ends_[node], awaits_all_compute ? joint_offsets_[node] + load_.compute : Time()});
  }
  return end;
}

Time RankPath::latest_end() const { return ends_.empty() ? Time() : std::ranges::max(ends_); }

/// The generator chains the nodes of the GPU's queue, so each follows all earlier ones.
void RankPath::add_compute(const Node& node) {
  const std::uint32_t index = next();
  const Time cost = prices_.compute(node, std::max(costs_[index], Time()));
  const Time start = reached();
  ends_.push_back(std::min(start + cost, time_limit));
  if (node.on_cpu || node.stream) {
    return;
  }
  for (const auto& [collective, hindrance] : just_started_) {
    if (std::ranges::equal(program_.dependencies_of(collective), program_.dependencies_of(index))) {
      joint_offsets_[collective] = start + hindrance - load_.compute;
    }
  }
  just_started_.clear();
  last_compute_ = index;
  load_.compute += cost;
}

/// The generator makes each collective of a group ready no later than the next, so they run in the
/// order of their ids.
void RankPath::add_collective(const Node& node) {
  const CollectiveFloor floor = prices_.collective(node);
  Time& free = communicator_free_[node.slot];
  free = std::min(std::max(free, reached()) + floor.time, time_limit);
  just_started_.emplace_back(next(), floor.hindrance);
  ends_.push_back(free);
  load_.collectives[node.slot].time += floor.time;
  load_.collectives[node.slot].hindrance += floor.hindrance;
  const ByteCosts& at_node = prices_.slots()[node.slot].at_own_node;
  load_.inwards += at_node.inwards(node);
  load_.outwards += at_node.outwards(node);
}

}  // namespace rankcast::layouts
