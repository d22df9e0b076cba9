#include "rankcast/run.h"

#include "simulation/inputs.h"
#include "simulation/scenario.h"
#include "simulation/simulate.h"

namespace rankcast {
namespace {

void list_plans(RunResult& result, const collectives::Selector& selector) {
  for (const collectives::PlanUse& use : selector.uses()) {
    result.plans.push_back({.name = use.name,
                            .source = use.source,
                            .collective = std::string(name_of(use.collective)),
                            .ranks = use.members,
                            .least_bytes = use.least_bytes.count(),
                            .most_bytes = use.most_bytes.count(),
                            .calls = use.calls});
  }
  for (const collectives::UnusedPlan& unused : selector.unused_plans()) {
    result.unused_plans.push_back({unused.name, unused.source, unused.reason});
  }
}

}  // namespace

RunResult run(const WorkloadHandle& workload, const RunOptions& options) {
  Warnings warnings;
  add_all(warnings, workload.warnings());
  const Scenario scenario = prepare_run(options, workload.ranks(), warnings);
  const Cluster& cluster = *scenario.cluster;
  const std::vector<Job> jobs = make_jobs(*workload.shared(), cluster, scenario.costs, warnings);
  collectives::Selector selector(cluster, scenario.selection, warnings);
  return simulate({*workload.shared(), cluster, jobs, scenario.rules, selector}, options, warnings,
                  {.complete = [&](RunResult& result) { list_plans(result, selector); }});
}

}  // namespace rankcast
