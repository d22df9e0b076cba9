#include "rankcast/run.h"

#include <fmt/core.h>

#include "api/advise/advise.h"
#include "api/common/finish_time.h"
#include "api/common/inputs.h"
#include "api/common/run_size.h"
#include "api/common/scenario.h"
#include "api/common/simulate.h"
#include "api/run/budget.h"
#include "api/run/prepared_run.h"
#include "api/run/step_time.h"
#include "api/run/training.h"
#include "base/io/file_guard.h"
#include "base/unit_text.h"
#include "cluster/changes.h"

namespace rankcast {
namespace {

void warn_of_late_changes(const Cluster& cluster, const RunResult& result, Warnings& warnings) {
  if (const auto first = first_change(cluster);
      first && to_nanoseconds(*first) > result.finish_ns) {
    warnings.add(fmt::format(
        "{}: the first timed override comes at {}, after the run has ended; check its unit",
        cluster.name, format_time(*first)));
  }
}

}  // namespace

Scenario prepare_generated(const RunOptions& options, const RankDemand& ranks, Warnings& warnings) {
  Scenario scenario = prepare_run(options, ranks, warnings);
  // A recorded time already includes what overlap cost, and a roofline leaves it out.
  if (!scenario.costs.prefer_roofline) {
    scenario.rules.overlap_slowdown = scenario.costs.gpu.overlap_slowdown;
    scenario.rules.multiprocessors =
        scenario.cluster->library ? scenario.costs.gpu.multiprocessors : 0;
  }
  return scenario;
}

Time step_time(const WorkloadHandle& workload, const RunOptions& options, Warnings& warnings) {
  PreparedRun prepared(workload, options, warnings);
  const Simulation simulation = prepared.simulation();
  check_run_size(simulation, prepared.options);
  return finish_of(simulation, prepared.options);
}

RunResult run(const WorkloadHandle& workload, const RunOptions& options) {
  const FileGuard guard(workload.files());
  const std::optional<TrainingStep> step = step_of(*workload.shared(), options);
  Warnings warnings;
  add_all(warnings, workload.warnings());
  PreparedRun prepared(workload, options, warnings);
  const auto complete = [&](RunResult& result) {
    list_plans(result, prepared.selector.uses(), prepared.selector.unused_plans());
    result.recorded_gpu = prepared.moved.recorded_gpu;
    result.kernel_scales = prepared.moved.scales;
    const GpuModel& gpu = prepared.scenario.costs.gpu;
    if (step) {
      result.training = rate_step(*step, workload.ranks(), gpu, result.finish_ns, options);
      warn_if_too_large(*step, gpu, warnings);
    }
    warn_of_late_changes(*prepared.scenario.cluster, result, warnings);
    if (options.advise) {
      result.advice = advise(workload, options, result, *prepared.scenario.cluster, warnings);
    }
  };
  return simulate(prepared.simulation(), prepared.options, warnings, {.complete = complete});
}

}  // namespace rankcast
