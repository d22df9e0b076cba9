#include "api/common/execute.h"

#include "api/common/run_size.h"
#include "base/unit_text.h"
#include "engine/batch/run_batch.h"
#include "engine/reference/reference.h"
#include "results/analysis/fan_out.h"

namespace rankcast {
namespace {

/// A survey costs about as much as running a few nodes on every rank.
bool is_worth_a_survey(double nodes, double ranks) {
  return nodes > 8 * ranks && (ranks >= 64 || nodes > 50'000);
}

/// Reports progress for the reference engine, which has no callback of its own.
class NodeCounter final : public Observer {
 public:
  explicit NodeCounter(std::function<void(Time, std::uint64_t)> report)
      : report_(std::move(report)) {}

  void on_nodes(std::span<const NodeEvent> events) override {
    for (const NodeEvent& event : events) {
      if (report_ && event.phase == NodePhase::finished && ++finished_ % 64 == 0) {
        report_(event.time, finished_);
      }
    }
  }

 private:
  std::function<void(Time, std::uint64_t)> report_;
  std::uint64_t finished_ = 0;
};

std::map<std::string, std::uint64_t> counters_by_name(const WorkCounters& counters) {
  return {
      {"nodes", counters.nodes},
      {"events", counters.events},
      {"transfers", counters.transfers},
      {"collectives", counters.collectives},
      {"reused_collectives", counters.reused_collectives},
      {"disturbed_collectives", counters.disturbed_collectives},
      {"run_ahead_collectives", counters.run_ahead_collectives},
      {"resumed_collectives", counters.resumed_collectives},
      {"steady_stretches", counters.steady_stretches},
      {"lagged_collectives", counters.lagged_collectives},
      {"compiled_passes", counters.compiled_passes},
      {"skipped_passes", counters.skipped_passes},
      {"solved_rings", counters.solved_rings},
      {"folded_exchanges", counters.folded_exchanges},
      {"bundled_transfers", counters.bundled_transfers},
      {"component_solves", counters.component_solves},
      {"propagated_solves", counters.propagated_solves},
      {"folded_ranks", counters.folded_ranks},
      {"folded_lanes", counters.folded_lanes},
      {"lone_sends", counters.lone_sends},
      {"disturbed_sends", counters.disturbed_sends},
      {"swept_nodes", counters.swept_nodes},
      {"link_changes", counters.link_changes},
      {"rerouted_transfers", counters.rerouted_transfers},
      {"shared_sweeps", counters.shared_sweeps},
  };
}

}  // namespace

std::map<std::string, std::uint64_t> execute(const Simulation& simulation,
                                             const SimulationOptions& options, Observer& observer) {
  EngineOptions engine_options{.rules = simulation.rules,
                               .fast_paths = simulation.engine.fast_paths};
  double nodes = 0;
  for (const RankProgram& rank_program : simulation.rank_programs) {
    nodes += static_cast<double>(rank_program.program->nodes.size());
  }
  if (options.progress) {
    engine_options.progress = [&options, nodes](Time now, std::uint64_t finished) {
      options.progress(
          {nodes > 0 ? static_cast<double>(finished) / nodes : 0, format_time(now) + " simulated"});
    };
  }
  if (simulation.engine.is_reference) {
    NodeCounter counter(engine_options.progress);
    FanOut observers;
    observers.add(observer);
    observers.add(counter);
    run_reference(simulation.cluster, simulation.workload.groups, simulation.rank_programs,
                  simulation.rules, simulation.planner, observers);
    return {};
  }
  const BatchRun run{simulation.cluster,
                     simulation.workload.groups,
                     simulation.rank_programs,
                     simulation.planner,
                     std::move(engine_options),
                     [&](const ExpectedWork& work) { give_notice_if_long(work, options); }};
  const bool surveys = is_worth_a_survey(nodes, static_cast<double>(run.rank_programs.size()));
  return counters_by_name(surveys ? run_batch(run, observer) : run_by_events(run, observer));
}

}  // namespace rankcast
