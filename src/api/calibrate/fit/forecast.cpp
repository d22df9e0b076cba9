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
      engine_(cluster, selector_, *this),
      group_(engine_.add_group({"measured", placed.members})) {}

Forecast Forecaster::at(Bytes whole) {
  const Sweep& sweep = placed_.sweep;
  const auto shards = whole_buffer(sweep.collective, Bytes(1), sweep.ranks).count();
  auto program = std::make_shared<Program>();
  program->append({.kind = NodeKind::collective,
                   .bytes = Bytes(divide_rounding_up(whole.count(), shards)),
                   .collective = sweep.collective});
  const auto costs = std::make_shared<const std::vector<Time>>(1, no_time);
  for (const Rank rank : placed_.members) {
    engine_.submit({.rank = rank, .program = program, .groups = {group_}, .costs = costs});
  }
  engine_.run_to_end();
  return latest_;
}

void Forecaster::on_collective_start(const CollectiveStart& event) {
  start_ = event.time;
  latest_.algorithm = event.schedule->algorithm;
}

void Forecaster::on_collective_end(const CollectiveEnd& event) {
  latest_.time = event.time - start_;
}

}  // namespace rankcast::calibration
