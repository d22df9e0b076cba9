#include "cluster/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

DeviceId add_device(Cluster& cluster, Device device) {
  if (cluster.devices.size() >= max_devices) {
    refuse(cluster.name, "the cluster has more than " + counted(max_devices, "device"),
           "describe a smaller one");
  }
  cluster.devices.push_back(std::move(device));
  return DeviceId(cluster.devices.size() - 1);
}

}  // namespace

void check_cable(Cable cable, const std::string& place) {
  if (cable.bandwidth <= Rate() || cable.bandwidth > max_bandwidth) {
    refuse(place, "a bandwidth of " + format_rate(cable.bandwidth) + " is out of range",
           "give a figure between 1 B/s and " + format_rate(max_bandwidth));
  }
  if (cable.latency > max_latency) {
    refuse(place, "a latency of " + format_time(cable.latency) + " is out of range",
           "give a figure of at most " + format_time(max_latency));
  }
}

void check_cluster_size(double gpus, double links, const std::string& place) {
  if (gpus > max_gpus) {
    refuse(place, fmt::format("a cluster of {:.0f} GPUs is too large", gpus),
           "use at most " + counted(max_gpus, "GPU"));
  }
  if (links > max_links) {
    refuse(place, fmt::format("a cluster of {:.0f} links is too large", links),
           "use at most " + counted(max_links, "link") + "; a switch needs fewer than a full mesh");
  }
}

DeviceId add_gpu(Cluster& cluster, std::string name, std::uint32_t node) {
  check_cluster_size(static_cast<double>(cluster.gpus.size() + 1), 0, cluster.name);
  const DeviceId device = add_device(cluster, {DeviceKind::gpu, std::move(name)});
  cluster.gpus.push_back({device, node});
  return device;
}

DeviceId add_nic(Cluster& cluster, std::string name) {
  return add_device(cluster, {DeviceKind::nic, std::move(name)});
}

DeviceId add_switch(Cluster& cluster, std::string name, bool reduces) {
  return add_device(cluster, {DeviceKind::network_switch, std::move(name), reduces});
}

void add_link(Cluster& cluster, DeviceId from, DeviceId to, Cable cable) {
  check_cluster_size(0, static_cast<double>(cluster.links.size() + 1), cluster.name);
  cluster.links.push_back({from, to, cable.bandwidth, cable.latency});
}

void connect(Cluster& cluster, DeviceId a, DeviceId b, Cable cable) {
  add_link(cluster, a, b, cable);
  add_link(cluster, b, a, cable);
}

std::vector<std::uint32_t> dimensions_of_nodes(const Cluster& cluster) {
  const auto& gpus = cluster.gpus;
  std::vector<std::uint32_t> runs;  // The node of each run of ranks.
  std::size_t per_node = 0;
  for (std::size_t start = 0; start < gpus.size(); start += per_node) {
    std::size_t end = start;
    while (end < gpus.size() && gpus[end].node == gpus[start].node) {
      ++end;
    }
    if (start > 0 && end - start != per_node) {
      return {};
    }
    per_node = end - start;
    runs.push_back(gpus[start].node);
  }
  std::ranges::sort(runs);
  if (std::ranges::adjacent_find(runs) != runs.end()) {
    return {};
  }
  if (per_node == 1 || runs.size() == 1) {
    return {static_cast<std::uint32_t>(gpus.size())};
  }
  return {static_cast<std::uint32_t>(per_node), static_cast<std::uint32_t>(runs.size())};
}

}  // namespace rankcast
