#include "api/calibrate/fit/forecast.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/library_model.h"

namespace rankcast::calibration {
namespace {

std::uint32_t gpus_in_a_host(const Cluster& cluster) {
  const auto in_node = static_cast<std::uint32_t>(
      std::ranges::count(cluster.gpus, cluster.gpus.front().node, &Gpu::node));
  return cluster.library && cluster.library->gpus_per_host > 0
             ? std::min(cluster.library->gpus_per_host, in_node)
             : in_node;
}

}  // namespace

bool PlacedSweep::crosses_network() const {
  return cluster->gpu(cluster->gpu_of(members.front())).node !=
         cluster->gpu(cluster->gpu_of(members.back())).node;
}

const plan::Plan* PlacedSweep::plan() const {
  return selection.plan_of_node.empty() ? nullptr : selection.plan_of_node.begin()->second.get();
}

PlacedSweep place_sweep(Sweep sweep, const ClusterOfSize& cluster_of_size) {
  const auto host_size = gpus_in_a_host(*cluster_of_size(0));
  auto used = host_size;
  // A cluster whose GPUs are not grouped into nodes says nothing of hosts.
  if (sweep.hosts > 0 && host_size > 1) {
    used = sweep.ranks / sweep.hosts;
    if (sweep.ranks % sweep.hosts != 0 || used > host_size) {
      refuse(sweep.source,
             fmt::format("{} on {} do not lie evenly on hosts of {}", counted(sweep.ranks, "rank"),
                         counted(sweep.hosts, "host"), counted(host_size, "GPU")),
             "check --ranks and --nodes, or choose a cluster with such nodes");
    }
  }
  sweep.hosts = sweep.hosts > 0 ? sweep.hosts
                                : static_cast<std::uint32_t>(divide_rounding_up(sweep.ranks, used));
  PlacedSweep placed;
  for (std::uint32_t rank = 0; rank < sweep.ranks; ++rank) {
    placed.members.emplace_back(rank / used * host_size + rank % used);
  }
  placed.cluster = cluster_of_size(placed.members.back().index() + 1);
  placed.selection.library_algorithms = sweep.algorithms;
  placed.selection.library_protocols = sweep.protocols;
  placed.sweep = std::move(sweep);
  return placed;
}

Forecaster::Forecaster(const PlacedSweep& placed, const Cluster& cluster, Warnings& warnings)
    : placed_(placed),
      selector_(cluster, placed.selection, warnings),
      engine_(cluster, selector_, timer_),
      group_(engine_.add_group({"measured", placed.members})) {}

Forecast Forecaster::at(Bytes whole) {
  const Sweep& sweep = placed_.sweep;
  const std::uint32_t root = placed_.plan() != nullptr ? placed_.plan()->root : 0;
  const auto program = lone_collective(sweep.collective, whole, sweep.ranks, root);
  const auto costs = std::make_shared<const std::vector<Time>>(1, no_time);
  for (const Rank rank : placed_.members) {
    engine_.submit({.rank = rank, .program = program, .groups = {group_}, .costs = costs});
  }
  engine_.run_to_end();
  return {timer_.time, timer_.algorithm};
}

}  // namespace rankcast::calibration
