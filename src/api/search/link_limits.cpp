#include "api/search/link_limits.h"

#include <algorithm>
#include <array>
#include <limits>

#include "cluster/changes.h"

namespace rankcast::layouts {
namespace {

constexpr std::array byte_cost_members{&ByteCosts::all_gather, &ByteCosts::reduce_scatter,
                                       &ByteCosts::all_reduce, &ByteCosts::alltoall};

constexpr std::uint32_t unreached = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint32_t between_nodes = unreached - 1;

/// By device: the node that all its nearest GPUs are in, if there is one.
std::vector<std::uint32_t> nodes_of_devices(const Cluster& cluster) {
  std::vector<std::uint32_t> nodes(cluster.devices.size(), unreached);
  for (const Gpu& gpu : cluster.gpus) {
    nodes[gpu.device.index()] = gpu.node;
  }
  for (std::vector<std::uint32_t> nearer; nearer != nodes;) {
    nearer = nodes;
    for (const Link& link : cluster.links) {
      const std::uint32_t from = nearer[link.from.index()];
      if (std::uint32_t& to = nodes[link.to.index()];
          from != unreached && nearer[link.to.index()] == unreached) {
        to = to == unreached || to == from ? from : between_nodes;
      }
    }
  }
  return nodes;
}

double peak_bandwidth(const Cluster& cluster, const Link& link) {
  Rate peak = link.bandwidth;
  if (cluster.changes) {
    for (const LinkStep& step : cluster.changes->history_of(link)) {
      peak = std::max(peak, step.bandwidth);
    }
  }
  return static_cast<double>(peak.count());
}

/// In bytes per second.
struct CutCapacity {
  double inwards = 0;
  double outwards = 0;

  [[nodiscard]] double seconds_per_byte() const {
    return std::max(inwards, outwards) > 0 ? 1 / std::max(inwards, outwards) : 0;
  }
};

Time time_of_bytes(const Node& node, double all_reduce, double alltoall, double one_way) {
  const double seconds_per_byte = node.collective == Collective::all_reduce ? all_reduce
                                  : node.collective != Collective::alltoall ? one_way
                                  : node.pair_sizes                         ? 0
                                                                            : alltoall;
  return round_to_time(static_cast<double>(node.bytes.value_or(Bytes()).count()) *
                       seconds_per_byte * picoseconds_per_second);
}

}  // namespace

ByteCosts ByteCosts::of_cut(std::int64_t inside, std::int64_t members, double seconds_per_byte) {
  const auto outside = static_cast<double>(members - inside);
  const double share = outside / static_cast<double>(members);
  return {.all_gather = outside * seconds_per_byte,
          .reduce_scatter = share * seconds_per_byte,
          .all_reduce = outside > 0 ? seconds_per_byte : 0,
          .alltoall = static_cast<double>(inside) * share * seconds_per_byte};
}

void ByteCosts::add(const ByteCosts& other) {
  for (const auto member : byte_cost_members) {
    this->*member += other.*member;
  }
}

void ByteCosts::raise_to(const ByteCosts& other) {
  for (const auto member : byte_cost_members) {
    this->*member = std::max(this->*member, other.*member);
  }
}

void ByteCosts::lower_to(const ByteCosts& other) {
  for (const auto member : byte_cost_members) {
    this->*member = std::min(this->*member, other.*member);
  }
}

Time ByteCosts::inwards(const Node& node) const {
  return time_of_bytes(node, all_reduce, alltoall,
                       node.collective == Collective::all_gather ? all_gather : 0);
}

Time ByteCosts::outwards(const Node& node) const {
  return time_of_bytes(node, all_reduce, alltoall,
                       node.collective == Collective::reduce_scatter ? reduce_scatter : 0);
}

LinkLimits::LinkLimits(const Scenario& scenario) {
  const Cluster& cluster = *scenario.cluster;
  node_seconds_per_byte_.resize(std::ranges::max(cluster.gpus, {}, &Gpu::node).node + 1);
  if (scenario.rules.capabilities().uncontended) {
    return;
  }
  const std::vector<std::uint32_t> node_of = nodes_of_devices(cluster);
  std::vector<CutCapacity> of_device(cluster.devices.size());
  std::vector<CutCapacity> of_node(nodes());
  for (const Link& link : cluster.links) {
    const double bandwidth = peak_bandwidth(cluster, link);
    of_device[link.from.index()].outwards += bandwidth;
    of_device[link.to.index()].inwards += bandwidth;
    const std::uint32_t from = node_of[link.from.index()];
    const std::uint32_t to = node_of[link.to.index()];
    if (from != to && from < nodes()) {
      of_node[from].outwards += bandwidth;
    }
    if (from != to && to < nodes()) {
      of_node[to].inwards += bandwidth;
    }
  }
  std::ranges::transform(of_node, node_seconds_per_byte_.begin(), &CutCapacity::seconds_per_byte);
  gpu_seconds_per_byte_ = std::numeric_limits<double>::max();
  for (const Gpu& gpu : cluster.gpus) {
    gpu_seconds_per_byte_ =
        std::min(gpu_seconds_per_byte_, of_device[gpu.device.index()].seconds_per_byte());
  }
}

}  // namespace rankcast::layouts
