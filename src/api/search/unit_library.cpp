#include "api/search/unit_library.h"

#include <utility>

#include "api/search/rank_path.h"
#include "workload/generator/blocks.h"
#include "workload/generator/node_emitter.h"
#include "workload/generator/replica_traffic.h"

namespace rankcast::layouts {

using generator::Operators;
using generator::Setup;
using generator::Unit;

UnitKey key_of(const Unit& unit) {
  return {unit.kind, unit.layer, unit.recomputed.is_whole_layer()};
}

UnitPasses::UnitPasses(Setup setup, const Column& column)
    : setup_(std::move(setup)), column_(column), shard_(generator::make_shard(setup_, 0)) {}

template <typename Write>
PricedNodes UnitPasses::priced(const Setup& setup, const Column& column, const Write& write) const {
  generator::Script script(column.axes(), "pass");
  Operators operators(setup, shard_, script);
  write(operators);
  generator::KernelLists lists;
  generator::Fragment fragment =
      generator::NodeEmitter(column.axes(), lists, 1).fragment_of(script, nullptr);
  const auto program = std::make_shared<Program>(std::move(fragment.program));
  const Scenario& scenario = column.placed().scenario;
  std::vector<Time> costs = costs_of(program, scenario);
  for (std::size_t index = 0; index < costs.size(); ++index) {
    costs[index] = program->nodes[index].on_cpu ? Time() : costs[index];
    program->nodes[index].kernels.reset();
  }
  const double host_scale =
      scenario.costs.prefer_roofline ? 0 : scenario.costs.host_scale / setup.features.host_speed;
  const Time launch = scenario.costs.gpu.launch_interval;
  return {program,
          {fragment.tail.begin(), fragment.tail.end()},
          std::move(costs),
          scaled(launch, script.launches() * host_scale),
          scaled(launch, script.stalls() * host_scale)};
}

const UnitPasses::Passes& UnitPasses::of(const Unit& unit) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = passes_.find(key_of(unit)); found != passes_.end()) {
    return found->second;
  }
  const auto pass = [&](void (*write)(Operators&, const Unit&)) {
    return priced(setup_, column_, [&](Operators& ops) {
      // The output's launches are not counted in a pass.
      if (unit.kind != Unit::Kind::output) {
        ops.script.begin_issue();
      }
      write(ops, unit);
    });
  };
  return passes_[key_of(unit)] = {pass(generator::unit_forward), pass(generator::unit_backward)};
}

PricedNodes UnitPasses::sharding_of(const Unit& unit, const Setup& setup,
                                    const Column& column) const {
  return priced(setup, column, [&](Operators& ops) {
    generator::ReplicaTraffic replicas(setup, shard_, 0);
    replicas.start_gather(ops.script, unit);
    replicas.start_gather(ops.script, unit);
    replicas.add_gradients(ops.script, unit, false);
  });
}

UnitPasses& UnitLibrary::of(const Setup& setup, const Column& column) {
  const TransformerOptions& options = setup.options;
  Key key{{options.tp, options.cp, options.ep, setup.etp, options.micro_batch,
           setup.sequence_parallel, setup.features.gathers_each_pass},
          options.recompute,
          {}};
  for (std::size_t axis = 0; axis < generator::axis_names.size(); ++axis) {
    std::get<2>(key)[axis] = column.axes()[static_cast<generator::Axis>(axis)].slot;
  }
  const std::scoped_lock lock(mutex_);
  return passes_.try_emplace(std::move(key), setup, column).first->second;
}

}  // namespace rankcast::layouts
