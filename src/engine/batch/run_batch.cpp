#include "engine/batch/run_batch.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "engine/folding/folded_run.h"
#include "engine/survey/survey.h"
#include "engine/sweep/cell_history.h"
#include "engine/sweep/cell_reports.h"
#include "engine/sweep/sweeper.h"

namespace rankcast {
namespace {

Engine engine_for(const BatchRun& run, Observer& observer) {
  Engine engine(run.cluster, run.planner, observer, run.options);
  for (const Group& group : run.groups) {
    engine.add_group(group);
  }
  for (const RankProgram& rank_program : run.rank_programs) {
    engine.submit(rank_program);
  }
  return engine;
}

double nodes_of(const BatchRun& run) {
  double nodes = 0;
  for (const RankProgram& rank_program : run.rank_programs) {
    nodes += static_cast<double>(rank_program.program->nodes.size());
  }
  return nodes;
}

/// `cells` is null unless the run is swept.
void announce_work(const BatchRun& run, const engine::Cells* cells) {
  if (!run.announce) {
    return;
  }
  ExpectedWork work{.swept_nodes = cells == nullptr ? 0 : cells->nodes_without_events()};
  work.event_nodes = nodes_of(run) - work.swept_nodes;
  if (run.options.planned != nullptr) {
    for (const engine::PlannedGroup& group : run.options.planned->groups) {
      work.contended_transfers += group.contended_transfers;
    }
  }
  run.announce(work);
}

/// Progress counts the nodes of the whole run, of which `part` runs only some.
void scale_progress(const BatchRun& whole, BatchRun& part) {
  if (whole.options.progress) {
    part.options.progress = [report = whole.options.progress, all = nodes_of(whole),
                             own = nodes_of(part)](Time now, std::uint64_t finished) {
      const double share = std::min(static_cast<double>(finished) / std::max(own, 1.0), 1.0);
      report(now, static_cast<std::uint64_t>(share * all));
    };
  }
}

/// Empty if it deadlocks. `traffic` owns what the run's options point to.
std::optional<WorkCounters> run_planned(const BatchRun& run, std::shared_ptr<const void> traffic,
                                        Observer& observer) {
  std::unique_ptr<engine::Cells> cells =
      run.options.fast_paths.sweep_ranks && observer.accepts_sweeps() ? engine::Cells::of(run)
                                                                      : nullptr;
  announce_work(run, cells.get());
  if (!cells) {
    Engine engine = engine_for(run, observer);
    return engine.try_run_to_end() ? std::optional(engine.counters()) : std::nullopt;
  }
  const std::optional<WorkCounters> counters = engine::run_cells(*cells, observer);
  if (counters) {
    const auto history =
        std::make_shared<engine::CellHistory>(std::move(cells), std::move(traffic));
    if (observer.wants_cells()) {
      engine::report_cells(history->cells(), *history, observer);
    }
    observer.on_sweep(history);
  }
  return counters;
}

/// Only a run of all ranks and all nodes can say who waits for whom.
[[noreturn]] void explain_deadlock(const BatchRun& run) {
  Observer nobody;
  engine_for(run, nobody).run_to_end();
  throw std::logic_error("a folded or swept run hangs, and the plain run does not");
}

}  // namespace

WorkCounters run_by_events(const BatchRun& run, Observer& observer) {
  announce_work(run, nullptr);
  Engine engine = engine_for(run, observer);
  engine.run_to_end();
  return engine.counters();
}

WorkCounters run_batch(const BatchRun& run, Observer& observer) {
  const FastPaths& fast_paths = run.options.fast_paths;
  const bool may_fold = fast_paths.fold_ranks && observer.accepts_folding();
  const bool may_sweep = fast_paths.sweep_ranks && observer.accepts_sweeps();
  const auto survey = may_fold || may_sweep ? engine::Survey::of(run) : nullptr;
  if (!survey) {
    return run_by_events(run, observer);
  }
  const auto folded = may_fold ? engine::FoldedRun::of(survey) : nullptr;
  BatchRun planned = folded ? folded->run() : survey->run;
  scale_progress(run, planned);
  if (folded) {
    observer.on_fold(folded->twins());
  }
  std::optional<WorkCounters> counters =
      run_planned(planned, folded ? std::shared_ptr<const void>(folded) : survey, observer);
  if (!counters) {
    explain_deadlock(run);
  }
  survey->count_calls();
  counters->folded_ranks = run.rank_programs.size() - planned.rank_programs.size();
  counters->folded_lanes = folded ? folded->folded_lanes() : 0;
  return *counters;
}

}  // namespace rankcast
