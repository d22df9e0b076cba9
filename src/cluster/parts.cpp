#include "cluster/parts.h"

#include <fmt/core.h>

#include <map>
#include <vector>

#include "cluster/adjacency.h"

namespace rankcast {
namespace {

constexpr std::size_t most_listed = 8;

/// "ranks 0-3, 8", from ascending ranks.
std::string rank_ranges(const std::vector<std::size_t>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, listed = 0; first < ranks.size(); ++listed) {
    if (listed == most_listed) {
      return text + ", ...";
    }
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    text += last == first ? "" : fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

/// The ranks that a walk from rank 0 misses, along the links or against them.
std::vector<std::size_t> ranks_missed(const Cluster& cluster, Adjacency::Side side) {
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
  std::vector<std::size_t> missed;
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
  std::map<std::uint32_t, std::vector<std::size_t>> parts;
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
      text += (listed == 1 ? ": " : "; ") + rank_ranges(ranks);
    }
    return text;
  }
  if (const auto missed = ranks_missed(cluster, Adjacency::Side::leaving); !missed.empty()) {
    return "the cluster is disconnected: no path leads from rank 0 to " + rank_ranges(missed);
  }
  if (const auto missed = ranks_missed(cluster, Adjacency::Side::entering); !missed.empty()) {
    return "the cluster is disconnected: no path leads to rank 0 from " + rank_ranges(missed);
  }
  return {};
}

}  // namespace rankcast
