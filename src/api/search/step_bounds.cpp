#include "api/search/step_bounds.h"

#include <algorithm>
#include <deque>

#include "workload/generator/blocks.h"
#include "workload/generator/generator.h"
#include "workload/generator/replica_traffic.h"

namespace rankcast::layouts {
namespace {

using generator::ScheduleKind;
using generator::Script;
using generator::Setup;
using generator::Unit;

/// A run rounds its times at other places.
Time allowing_for_rounding(Time bound) { return scaled(bound, 1 - 1e-6); }

/// Groups of replicas are large and slow to time. Unless every pass waits for them, only the first
/// stage's matter much, since it starts and ends the step.
Timed worth_timing(const Setup& setup, std::int64_t stage) {
  return stage == 0 || setup.features.gathers_each_pass ? Timed::all : Timed::within_replica;
}

/// The paths of a column's ranks, each of which goes on when its message is known.
class ColumnPaths {
 public:
  ColumnPaths(const BoundContext& context, const Setup& setup)
      : context_(context),
        workload_(generator::generate_transformer(setup)),
        kernels_(context.scenario),
        selector_(*context.scenario.cluster, context.scenario.selection, repeated_by_runs_) {
    selector_.find_communicators_of_sends(workload_);
    for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
      prices_.emplace_back(StagePrices::Sources{context.scenario, context.column, context.floors,
                                                kernels_, setup.options.jitter},
                           stage, worth_timing(setup, stage));
      paths_.emplace_back(*workload_.ranks[context.column.rank(stage).index()].program,
                          prices_.back());
    }
  }

  Time finish() {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (std::size_t stage = 0; stage < paths_.size(); ++stage) {
        while (pass_message(stage)) {
          has_moved = true;
        }
      }
    }
    Time finish;
    for (const RankPath& path : paths_) {
      finish = std::max({finish, path.latest_end(), path.load().least_time()});
    }
    return finish;
  }

 private:
  bool pass_message(std::size_t stage) {
    RankPath& path = paths_[stage];
    const Node* node = path.advance();
    if (node == nullptr) {
      return false;
    }
    const Rank rank = context_.column.rank(static_cast<std::int64_t>(stage));
    const Rank peer = workload_.ranks[rank.index()].peers[node->slot];
    if (node->kind == NodeKind::send) {
      const Bytes bytes = node->bytes.value_or(Bytes());
      const Time arrival =
          path.reached() +
          context_.floors.of_send(rank, peer, bytes, selector_.send_path(rank, peer, bytes));
      arrivals_.emplace(std::tuple(rank, peer, node->tag), arrival);
      path.end_message(arrival);
      return true;
    }
    const auto [first, end] = arrivals_.equal_range({peer, rank, node->tag});
    if (first == end) {
      return false;
    }
    path.end_message(std::max(path.reached(), first->second));
    arrivals_.erase(first);
    return true;
  }

  BoundContext context_;
  Workload workload_;
  KernelPrices kernels_;
  Warnings repeated_by_runs_;
  collectives::Selector selector_;
  std::deque<StagePrices> prices_;
  std::deque<RankPath> paths_;
  std::multimap<std::tuple<Rank, Rank, std::int64_t>, Time>
      arrivals_;  ///< By sender, receiver, tag.
};

}  // namespace

PassBound::PassBound(const BoundContext& context, const Setup& setup)
    : context_(context),
      setup_(setup),
      shard_(generator::make_shard(setup, 0)),
      kernels_(context.scenario) {}

const PassBound::UnitNodes& PassBound::nodes_of(const Unit& unit, const UnitKey& key) {
  const auto [nodes, is_new] = nodes_.try_emplace(key);
  if (!is_new) {
    return nodes->second;
  }
  const generator::AxisGroups& axes = context_.column.axes();
  const auto fragment_of = [&](const auto& write) {
    Script script(axes, "pass");
    generator::Operators operators(setup_, shard_, script);
    write(operators);
    generator::Fragment fragment =
        generator::NodeEmitter(axes, lists_, 1).fragment_of(script, nullptr);
    // The host's time is counted for a whole pass, and not by unit.
    for (Node& node : fragment.program.nodes) {
      node.kernels = node.on_cpu ? nullptr : node.kernels;
    }
    return fragment;
  };
  using generator::Operators;
  nodes->second.forward = fragment_of([&](Operators& ops) { unit_forward(ops, unit); });
  nodes->second.backward = fragment_of([&](Operators& ops) { unit_backward(ops, unit); });
  if (setup_.features.gathers_each_pass) {
    nodes->second.sharding = fragment_of([&](Operators& ops) {
      generator::ReplicaTraffic replicas(setup_, shard_, 0);
      replicas.start_gather(ops.script, unit);
      replicas.start_gather(ops.script, unit);
      replicas.add_gradients(ops.script, unit, false);
    });
  }
  return nodes->second;
}

const PassBound::PassTimes& PassBound::times_of(const Unit& unit, std::int64_t stage, Timed timed) {
  const UnitKey key{unit.kind, unit.layer, unit.recomputed.is_whole_layer()};
  const auto [entry, is_new] = times_.try_emplace({stage, timed, key});
  PassTimes& times = entry->second;
  if (is_new) {
    StagePrices prices(
        {context_.scenario, context_.column, context_.floors, kernels_, setup_.options.jitter},
        stage, timed);
    const auto walk = [&](const generator::Fragment& fragment) {
      RankPath path(fragment.program, prices);
      path.advance();
      times.load.add(path.load(), 1);
      return path.end_of(fragment.tail);
    };
    const UnitNodes& nodes = nodes_of(unit, key);
    times.forward = walk(nodes.forward);
    times.backward = walk(nodes.backward);
    walk(nodes.sharding);
  }
  return times;
}

PassBound::PassTimes PassBound::times_of(const std::vector<Unit>& chunk, std::int64_t stage,
                                         Timed timed) {
  PassTimes sum;
  for (auto unit = chunk.begin(); unit != chunk.end();) {
    const auto unlike = std::find_if(unit, chunk.end(), [&](const Unit& other) {
      return other.kind != unit->kind || other.layer != unit->layer ||
             other.recomputed.is_whole_layer() != unit->recomputed.is_whole_layer();
    });
    const PassTimes& times = times_of(*unit, stage, timed);
    sum.forward += times.forward * (unlike - unit);
    sum.backward += times.backward * (unlike - unit);
    sum.load.add(times.load, unlike - unit);
    unit = unlike;
  }
  return sum;
}

std::vector<Time> PassBound::by_stage(const Setup& setup,
                                      const std::function<Timed(std::int64_t)>& timed) {
  const generator::PipelineSchedule& schedule = setup.schedule;
  const std::int64_t micro_batches = schedule.micro_batches_of_chunk();
  // Other schedules split or pair their passes, so only their loads are known.
  const bool runs_whole_passes =
      schedule.kind == ScheduleKind::one_forward_one_backward && !schedule.pairs_passes;
  std::vector<Time> bounds;
  Time fill;
  Time drain;
  for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
    Time passes;
    Load load;
    const Time start = schedule.kind == ScheduleKind::dual_pipe ? Time() : fill;
    const Time after = drain;
    for (const std::int64_t position : schedule.positions_of(stage)) {
      const PassTimes times = times_of(setup.chunk(position), stage, timed(stage));
      passes += (times.forward + times.backward) * micro_batches;
      load.add(times.load, micro_batches);
      fill += position == stage ? times.forward : Time();
      drain += position == stage ? times.backward : Time();
    }
    bounds.push_back(start +
                     std::max(load.least_time(), runs_whole_passes ? passes + after : Time()));
  }
  return bounds;
}

Time PassBound::of(const Setup& setup, Detail detail) {
  std::vector<Time> bounds = by_stage(setup, [&](std::int64_t stage) {
    return detail == Detail::all_stages ? worth_timing(setup, stage) : Timed::none;
  });
  if (detail == Detail::busiest_stage) {
    const std::int64_t busiest = std::ranges::max_element(bounds) - bounds.begin();
    bounds = by_stage(setup, [&](std::int64_t stage) {
      return stage == busiest ? Timed::within_replica : Timed::none;
    });
  }
  return allowing_for_rounding(std::ranges::max(bounds));
}

Time path_bound(const BoundContext& context, const Setup& setup) {
  return allowing_for_rounding(ColumnPaths(context, setup).finish());
}

}  // namespace rankcast::layouts
