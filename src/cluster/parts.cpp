#include "cluster/parts.h"

#include <fmt/core.h>

#include <map>
#include <vector>

#include "base/ranges.h"
#include "cluster/adjacency.h"

namespace rankcast {
namespace {

constexpr std::size_t most_listed = 8;

/// The ranks that a walk from rank 0 misses, along the links or against them.
std::vector<std::uint32_t> ranks_missed(const Cluster& cluster, Adjacency::Side side) {
  const Adjacency adjacency(cluster, side);
  std::vector<bool> reached(cluster.devices.size());
  std::vector<DeviceId> queue{cluster.gpus.front().device};
  reached[queue.front().index()] = true;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Arc& arc : adjacency.of(queue[next])) {
      if (!reached[arc.other.index()]) {
        reached[arc.other.index()] = true;
        queue.push_back(arc.other);
      }
    }
  }
  std::vector<std::uint32_t> missed;
  for (std::size_t rank = 0; rank < cluster.gpus.size(); ++rank) {
    if (!reached[cluster.gpus[rank].device.index()]) {
      missed.push_back(rank);
    }
  }
  return missed;
}

}  // namespace

std::string describe_separate_parts(const Cluster& cluster) {
  const std::vector<std::uint32_t> part_of = connected_parts(cluster);
  std::map<std::uint32_t, std::vector<std::uint32_t>> parts;
  for (std::size_t rank = 0; rank < cluster.gpus.size(); ++rank) {
    parts[part_of[cluster.gpus[rank].device.index()]].push_back(rank);
  }
  if (parts.size() > 1) {
    std::string text = fmt::format("the cluster is disconnected, in {} parts", parts.size());
    std::size_t listed = 0;
    for (const auto& [part, ranks] : parts) {
      if (listed++ == most_listed) {
        return text + "; ...";
      }
      text += (listed == 1 ? ": " : "; ") + named_ranges("rank", ranks, most_listed);
    }
    return text;
  }
  if (const auto missed = ranks_missed(cluster, Adjacency::Side::leaving); !missed.empty()) {
    return "the cluster is disconnected: no path leads from rank 0 to " +
           named_ranges("rank", missed, most_listed);
  }
  if (const auto missed = ranks_missed(cluster, Adjacency::Side::entering); !missed.empty()) {
    return "the cluster is disconnected: no path leads to rank 0 from " +
           named_ranges("rank", missed, most_listed);
  }
  return {};
}

}  // namespace rankcast
