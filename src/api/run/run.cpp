#include "rankcast/run.h"

#include "api/common/inputs.h"
#include "api/common/scenario.h"
#include "api/common/simulate.h"
#include "api/run/recorded_gpu.h"
#include "api/run/training.h"
#include "base/io/file_guard.h"

namespace rankcast {

RunResult run(const WorkloadHandle& workload, const RunOptions& given) {
  const FileGuard guard(workload.files());
  const RunOptions options = on_recorded_gpu(given, *workload.shared());
  Warnings warnings;
  add_all(warnings, workload.warnings());
  Scenario scenario = prepare_run(options, workload.ranks(), warnings);
  const Cluster& cluster = *scenario.cluster;
  const bool is_generated = workload.shared()->training.has_value();
  // A recorded time already includes what overlap cost, and a roofline leaves it out.
  if (is_generated && !scenario.costs.prefer_roofline) {
    scenario.rules.overlap_slowdown = scenario.costs.gpu.overlap_slowdown;
    scenario.rules.multiprocessors = cluster.library ? scenario.costs.gpu.multiprocessors : 0;
  }
  const MovedWorkload moved = move_to_gpu(workload.shared(), given, scenario.costs.gpu, warnings);
  const std::vector<RankProgram> rank_programs =
      make_rank_programs(*moved.workload, cluster, scenario.costs, warnings);
  collectives::Selector selector(cluster, scenario.selection, warnings);
  selector.find_communicators_of_sends(*workload.shared());
  const Simulation simulation{*workload.shared(),
                              cluster,
                              rank_programs,
                              scenario.rules,
                              selector,
                              scenario.engine,
                              exchanges_by_pairs(scenario.selection)};
  return simulate(simulation, options, warnings, {.complete = [&](RunResult& result) {
                    list_plans(result, selector.uses(), selector.unused_plans());
                    result.recorded_gpu = moved.recorded_gpu;
                    result.kernel_scales = moved.scales;
                    if (is_generated) {
                      result.training = rate_training(*workload.shared(), scenario.costs.gpu,
                                                      result.finish_ns, warnings);
                    }
                  }});
}

}  // namespace rankcast
