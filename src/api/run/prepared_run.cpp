#include "api/run/prepared_run.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "api/common/demand.h"
#include "api/run/site_placement.h"
#include "api/run/step_time.h"
#include "cluster/sites.h"

namespace rankcast {

Scenario seated_scenario(const Workload& workload, const RunOptions& options,
                         const Seating* seating, Warnings& warnings) {
  const RankDemand demand = seating != nullptr ? seating->cluster_ranks : demand_of(workload);
  Scenario scenario = workload.training ? prepare_generated(options, demand, warnings)
                                        : prepare_run(options, demand, warnings);
  const Cluster& cluster = *scenario.cluster;
  const bool arranges = cluster.sites && cluster.sites->places_groups;
  if (seating == nullptr && !arranges) {
    return scenario;
  }
  std::vector<GpuId> gpus = seating != nullptr ? seating->gpus : std::vector<GpuId>();
  while (gpus.size() < workload.ranks.size()) {
    gpus.emplace_back(gpus.size());
  }
  if (arranges && std::ranges::is_sorted(gpus)) {
    arrange_on_sites(workload, cluster, gpus);
  }
  auto seated = std::make_shared<Cluster>(cluster);
  seated->placement = std::move(gpus);
  scenario.cluster = std::move(seated);
  return scenario;
}

PreparedRun::PreparedRun(const WorkloadHandle& handle, const RunOptions& given, Warnings& warnings,
                         const Seating* seating)
    : workload(*handle.shared()),
      options(on_recorded_gpu(given, workload)),
      scenario(seated_scenario(workload, options, seating, warnings)),
      moved(move_to_gpu(handle.shared(), given, scenario.costs.gpu, warnings)),
      rank_programs(
          make_rank_programs(*moved.workload, *scenario.cluster, scenario.costs, warnings)),
      selector(*scenario.cluster, scenario.selection, warnings) {
  selector.find_communicators_of_sends(workload);
}

Simulation PreparedRun::simulation() {
  return {workload,
          *scenario.cluster,
          rank_programs,
          scenario.rules,
          selector,
          scenario.engine,
          exchanges_by_pairs(scenario.selection)};
}

}  // namespace rankcast
