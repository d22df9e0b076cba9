#include "api/search/placements.h"

#include <algorithm>
#include <utility>

#include "api/common/demand.h"
#include "api/run/prepared_run.h"
#include "api/run/step_time.h"
#include "cluster/changes.h"
#include "cluster/sites.h"

namespace rankcast::layouts {

PlacedCluster::PlacedCluster(Scenario prepared)
    : scenario(std::move(prepared)), limits(scenario), floors(scenario) {
  for (std::size_t gpu = 0; gpu < cluster().gpus.size(); ++gpu) {
    highest_speed = std::max(highest_speed, speed_of(GpuId(gpu)));
  }
}

double PlacedCluster::speed_of(GpuId gpu) const {
  double factor = 1;
  if (cluster().changes && cluster().changes->speeds.contains(gpu)) {
    for (const SpeedStep& step : *cluster().changes->speeds.at(gpu)) {
      factor = std::max(factor, step.factor);
    }
  }
  return cluster().gpu(gpu).speed * factor;
}

Placements::Placements(RunOptions options, std::uint32_t ranks, Warnings& warnings)
    : options_(std::move(options)), plain_(prepare_generated(options_, ranks, warnings)) {
  const std::vector<Gpu>& gpus = plain_.cluster->gpus;
  gpus_in_node_ =
      static_cast<std::uint32_t>(std::ranges::count(gpus, gpus.front().node, &Gpu::node));
}

bool Placements::follows_traffic() const {
  return plain_.cluster->sites && plain_.cluster->sites->places_groups;
}

PlacedCluster& Placements::of(const Workload& step) {
  const RankDemand demand = demand_of_step(step);
  const std::uint32_t ranks_on_node = demand.ranks_on_node(gpus_in_node_);
  const std::scoped_lock lock(mutex_);
  if (step.ranks.front().program) {
    Scenario seated = seated_scenario(step, options_, nullptr, repeated_by_runs_);
    std::vector<GpuId> arrangement = seated.cluster->placement;
    return placed_.try_emplace({ranks_on_node, std::move(arrangement)}, std::move(seated))
        .first->second;
  }
  const auto known = placed_.find({ranks_on_node, {}});
  if (known != placed_.end()) {
    return known->second;
  }
  return placed_
      .try_emplace({ranks_on_node, {}}, prepare_generated(options_, demand, repeated_by_runs_))
      .first->second;
}

}  // namespace rankcast::layouts
