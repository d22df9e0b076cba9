#include "api/search/rank_path.h"

#include <algorithm>
#include <memory>

#include "workload/costs/costs.h"

namespace rankcast::layouts {

Time KernelPrices::of(const Node& node) {
  if (!node.kernels) {
    return {};
  }
  const auto [price, is_new] = (node.on_cpu ? on_cpu_ : on_gpu_).try_emplace(node.kernels.get());
  if (is_new) {
    const auto program = std::make_shared<Program>();
    program->append(node);
    Workload workload;
    workload.ranks.push_back({.program = program});
    Warnings repeated_by_runs;
    price->second =
        make_rank_programs(workload, *scenario_.cluster, scenario_.costs, repeated_by_runs)
            .front()
            .costs->front();
  }
  return price->second;
}

StagePrices::StagePrices(const Sources& sources, std::int64_t stage, Timed timed)
    : sources_(sources), stage_(stage), timed_(timed) {
  const Cluster& cluster = *sources.scenario.cluster;
  gpu_scale_ = sources.scenario.costs.compute_scale * (1 - sources.jitter) /
               cluster.gpu(cluster.gpu_of(sources.column.rank(stage))).speed;
}

Time StagePrices::compute(const Node& node) const {
  return scaled(sources_.kernels.of(node), node.on_cpu ? 1 : gpu_scale_);
}

CollectiveFloor StagePrices::collective(const Node& node) {
  const Column::Slot& slot = sources_.column.slots(stage_)[node.slot];
  if (timed_ == Timed::none || (slot.joins_replicas && timed_ != Timed::all)) {
    return {};
  }
  const auto [floor, is_new] = collectives_.try_emplace(
      {node.slot, node.collective, node.bytes.value_or(Bytes()), node.pair_sizes.get()});
  if (is_new) {
    floor->second = sources_.floors.of_collective(slot.group, sources_.column.rank(stage_), node);
  }
  return floor->second;
}

void Load::add(const Load& other, std::int64_t times) {
  compute += other.compute * times;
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

RankPath::RankPath(const Program& program, StagePrices& prices)
    : program_(program),
      prices_(prices),
      joint_ends_(program.nodes.size()),
      communicator_free_(prices.slots()),
      load_{Time(), std::vector<CollectiveFloor>(prices.slots())} {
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
  Time end;
  for (const std::uint32_t node : nodes) {
    const bool joins = joint_ends_[node] > Time() && std::ranges::count(nodes, node + 1) > 0;
    end = std::max({end, ends_[node], joins ? joint_ends_[node] : Time()});
  }
  return end;
}

Time RankPath::latest_end() const { return ends_.empty() ? Time() : std::ranges::max(ends_); }

void RankPath::add_compute(const Node& node) {
  const std::uint32_t index = next();
  const Time cost = prices_.compute(node);
  ends_.push_back(std::min(reached() + cost, time_limit));
  if (node.on_cpu || node.stream) {
    return;
  }
  load_.compute += cost;
  if (index > 0 && program_.nodes[index - 1].kind == NodeKind::collective &&
      std::ranges::equal(program_.dependencies_of(index - 1), program_.dependencies_of(index))) {
    joint_ends_[index - 1] = ends_.back() + last_hindrance_;
  }
}

/// The generator makes each collective of a group ready no later than the next, so they run in the
/// order of their ids.
void RankPath::add_collective(const Node& node) {
  const CollectiveFloor floor = prices_.collective(node);
  Time& free = communicator_free_[node.slot];
  free = std::min(std::max(free, reached()) + floor.time, time_limit);
  ends_.push_back(free);
  last_hindrance_ = floor.hindrance;
  load_.collectives[node.slot].time += floor.time;
  load_.collectives[node.slot].hindrance += floor.hindrance;
}

}  // namespace rankcast::layouts
