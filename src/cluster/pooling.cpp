#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "cluster/adjacency.h"
#include "cluster/builder.h"
#include "cluster/finish.h"
#include "cluster/spray_limits.h"
#include "cluster/transport.h"

namespace rankcast {
namespace {

/// Numbers the distinct colours in the order in which they appear, and returns how many there are.
std::uint32_t number_colours(const std::vector<std::uint64_t>& colours,
                             std::vector<std::uint32_t>& numbers) {
  tsl::robin_map<std::uint64_t, std::uint32_t> seen(2 * colours.size());
  for (std::size_t i = 0; i < colours.size(); ++i) {
    numbers[i] =
        seen.try_emplace(colours[i], static_cast<std::uint32_t>(seen.size())).first->second;
  }
  return static_cast<std::uint32_t>(seen.size());
}

/// The coarsest classes in which each GPU stands alone, and any two members of a class have
/// equally many links to each class. Traffic spread evenly over one class then arrives evenly at
/// the next, so a class behaves as one device. Links at GPUs must also be equally fast, which
/// keeps a node's own switch apart from a network switch that serves the same GPUs.
std::vector<std::uint32_t> interchangeable_classes(const Cluster& cluster,
                                                   std::span<const Link> links) {
  constexpr int most_rounds = 64;
  const std::size_t devices = cluster.devices.size();
  std::vector<std::uint64_t> colours(devices);
  for (std::size_t i = 0; i < devices; ++i) {
    const Device& device = cluster.devices[i];
    colours[i] = keyed_random(device.kind == DeviceKind::gpu ? i : 0, device.kind, device.reduces);
  }
  std::vector<std::uint32_t> classes(devices);
  std::uint32_t count = 0;
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<std::uint64_t> refined(devices);
    std::ranges::transform(colours, refined.begin(), mix_bits<>);
    for (const Link& link : links) {
      const bool at_gpu = round == 0 && (is_gpu(cluster, link.from) || is_gpu(cluster, link.to));
      const std::uint64_t label =
          at_gpu ? keyed_random(link.bandwidth.count(), link.latency.count(), link.history)
                 : 4 * link.history;
      refined[link.from.index()] += mix_bits(colours[link.to.index()] + label + 1);
      refined[link.to.index()] += mix_bits(colours[link.from.index()] + label + 2);
    }
    colours = std::move(refined);
    if (const std::uint32_t finer = number_colours(colours, classes); finer != count) {
      count = finer;
    } else {
      return classes;
    }
  }
  // Only a very long chain of switches takes this many rounds. It stays as it is.
  std::iota(classes.begin(), classes.end(), 0);
  return classes;
}

void merge_devices(Cluster& cluster, const std::vector<std::uint32_t>& classes) {
  std::vector<Device> merged;
  std::vector<std::uint32_t> others;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] == merged.size()) {
      merged.push_back(std::move(cluster.devices[i]));
      others.push_back(0);
    } else {
      ++others[classes[i]];
    }
  }
  for (std::size_t i = 0; i < merged.size(); ++i) {
    if (others[i] > 0) {
      merged[i].name += fmt::format("+{}", others[i]);
    }
  }
  cluster.devices = std::move(merged);
  for (Gpu& gpu : cluster.gpus) {
    gpu.device = DeviceId(classes[gpu.device.index()]);
  }
  for (Link& link : cluster.links) {
    link.from = DeviceId(classes[link.from.index()]);
    link.to = DeviceId(classes[link.to.index()]);
  }
}

void merge_parallel_links(Cluster& cluster, Changes& changes) {
  const Adjacency leaving(cluster, Adjacency::Side::leaving);
  std::vector<Link> cables;
  for (std::size_t i = 0; i < cluster.devices.size(); ++i) {
    for (std::span<const Arc> rest = leaving.of(DeviceId(i)); !rest.empty();) {
      Link& pool = cluster.links[rest.front().link.index()];
      const bool merges = cluster.routing == Routing::spray || is_gpu(cluster, pool.from) ||
                          is_gpu(cluster, pool.to);
      cables.assign(1, pool);
      for (rest = rest.subspan(1); merges && !rest.empty() && rest.front().other == pool.to;
           rest = rest.subspan(1)) {
        Link& link = cluster.links[rest.front().link.index()];
        cables.push_back(link);
        pool.bandwidth = std::min(pool.bandwidth + link.bandwidth, Rate::max() / 2);
        pool.latency = std::max(pool.latency, link.latency);
        pool.cables += std::exchange(link.cables, 0);
      }
      if (cluster.changes) {
        pool.history = changes.add(pooled_history(changes, cables));
      }
    }
  }
  std::erase_if(cluster.links,
                [](const Link& link) { return link.cables == 0 || link.from == link.to; });
}

/// Switches that were designed to be interchangeable stay so when cables slow down or fail, since
/// packets are sprayed over whatever is left.
std::vector<std::uint32_t> sprayed_classes(const Cluster& cluster, Changes& changes,
                                           std::vector<SprayLimit>& limits) {
  if (!cluster.designed_links.empty()) {
    std::vector<std::uint32_t> classes = interchangeable_classes(cluster, cluster.designed_links);
    if (auto found = find_spray_limits(cluster, cluster.designed_links, classes, changes)) {
      limits = std::move(*found);
      return classes;
    }
  }
  return interchangeable_classes(cluster, cluster.links);
}

}  // namespace

void pool_cluster(Cluster& cluster) {
  Changes changes = cluster.changes ? *cluster.changes : Changes();
  std::vector<SprayLimit> limits;
  std::vector<std::uint32_t> classes(cluster.devices.size());
  if (cluster.routing == Routing::spray) {
    classes = sprayed_classes(cluster, changes, limits);
  } else {
    std::iota(classes.begin(), classes.end(), 0);
  }
  if (cluster.transport) {
    cluster.cabling = std::make_shared<const Cabling>(Cabling{
        cluster.devices, cluster.links, std::vector<DeviceId>(classes.begin(), classes.end())});
  }
  if (cluster.routing == Routing::spray) {
    merge_devices(cluster, classes);
  }
  merge_parallel_links(cluster, changes);
  add_spray_limits(cluster, limits);
  if (cluster.changes) {
    cluster.changes = std::make_shared<const Changes>(std::move(changes));
  }
  cluster.links.shrink_to_fit();
}

}  // namespace rankcast
