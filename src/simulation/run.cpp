#include "rankcast/run.h"

#include "simulation/inputs.h"
#include "simulation/scenario.h"
#include "simulation/simulate.h"

namespace rankcast {

RunResult run(const WorkloadHandle& workload, const RunOptions& options) {
  Warnings warnings;
  add_all(warnings, workload.warnings());
  const Scenario scenario = prepare_run(options, workload.ranks(), warnings);
  const Cluster& cluster = *scenario.cluster;
  const std::vector<Job> jobs = make_jobs(*workload.shared(), cluster, scenario.costs, warnings);
  collectives::Selector selector(cluster, scenario.selection, warnings);
  return simulate({*workload.shared(), cluster, jobs, scenario.rules, selector}, options, warnings,
                  {.complete = [&](RunResult& result) {
                    list_plans(result, selector.uses(), selector.unused_plans());
                  }});
}

}  // namespace rankcast
