#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cluster/builder.h"
#include "cluster/formats/yaml/names.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

/// Every node's first GPU, then every node's second, and so on.
std::vector<std::uint32_t> round_robin_order(const Cluster& cluster) {
  std::map<std::uint32_t, std::uint32_t> seen;
  std::vector<std::uint32_t> turns;
  turns.reserve(cluster.gpus.size());
  for (const Gpu& gpu : cluster.gpus) {
    turns.push_back(seen[gpu.node]++);
  }
  std::vector<std::uint32_t> order(turns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t gpu) { return turns[gpu]; });
  return order;
}

}  // namespace

std::size_t keep_runs_whole(const RankDemand& ranks, Cluster& cluster) {
  std::vector<Gpu> taken;
  std::vector<Gpu> spare;
  std::size_t size = 0;
  std::uint32_t used = 0;
  for (auto first = cluster.gpus.begin(); first != cluster.gpus.end();) {
    const auto end = std::find_if(first, cluster.gpus.end(),
                                  [&](const Gpu& gpu) { return gpu.node != first->node; });
    if (std::cmp_not_equal(end - first, size)) {
      size = static_cast<std::size_t>(end - first);
      used = ranks.ranks_on_node(static_cast<std::uint32_t>(size));
    }
    taken.insert(taken.end(), first, first + used);
    spare.insert(spare.end(), first + used, end);
    first = end;
  }
  if (taken.size() < ranks.count) {
    return cluster.gpus.size();
  }
  std::ranges::copy(spare, std::ranges::copy(taken, cluster.gpus.begin()).out);
  return taken.size();
}

void read_placement(const Config& placement, Cluster& cluster) {
  std::vector<std::uint32_t> order =
      normalized_name(placement.scalar) == "roundrobin"
          ? round_robin_order(cluster)
          : select_gpus(placement, DeviceNames(cluster, placement.place), cluster);
  std::vector<bool> placed(cluster.gpus.size());
  for (const std::uint32_t gpu : order) {
    if (placed[gpu]) {
      refuse(placement.place,
             quote(cluster.devices[cluster.gpus[gpu].device.index()].name) + " is given two ranks",
             "list each GPU once");
    }
    placed[gpu] = true;
  }
  for (std::uint32_t gpu = 0; gpu < placed.size(); ++gpu) {
    if (!placed[gpu]) {
      order.push_back(gpu);
    }
  }
  if (std::ranges::is_sorted(order)) {
    return;
  }
  const std::vector<Gpu> gpus = cluster.gpus;
  std::ranges::transform(order, cluster.gpus.begin(), [&](std::uint32_t gpu) { return gpus[gpu]; });
  cluster.dimensions = dimensions_of_nodes(cluster);
  cluster.from_astra = false;
}

}  // namespace rankcast
