#include "engine/network/packet/port_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/transport.h"

namespace rankcast::packet {
namespace {

/// Tells the fabric from the insides of nodes. Switches that are joined to each other are inside a
/// node if they reach GPUs, and all of those are in that node.
class FabricTest {
 public:
  explicit FabricTest(const Cluster& cluster)
      : cluster_(cluster), nodes_(cluster.devices.size()), nodes_served_(cluster.devices.size()) {
    // A GPU that no rank may take is a node of its own.
    std::iota(nodes_.begin(), nodes_.end(), std::int64_t{1} << 32);
    for (const Gpu& gpu : cluster.gpus) {
      nodes_[gpu.device.index()] = gpu.node;
    }
    parts_ = connected_parts(
        cluster, [&](const Link& link) { return is_switch(link.from) && is_switch(link.to); });
    for (const Link& link : cluster.links) {
      if (kind(link.from) == DeviceKind::gpu && is_switch(link.to)) {
        nodes_served_[parts_[link.to.index()]].insert(nodes_[link.from.index()]);
      }
    }
  }

  bool operator()(const Link& link) const {
    // A grid is all network, and ns-3 knows no nodes.
    if (!cluster_.grid.empty() || (cluster_.transport && cluster_.transport->ns3)) {
      return true;
    }
    if (is_switch(link.from) || is_switch(link.to)) {
      const DeviceId hub = is_switch(link.from) ? link.from : link.to;
      return nodes_served_[parts_[hub.index()]].size() != 1;
    }
    return kind(link.from) == kind(link.to) && nodes_[link.from.index()] != nodes_[link.to.index()];
  }

 private:
  [[nodiscard]] DeviceKind kind(DeviceId id) const { return cluster_.devices[id.index()].kind; }
  [[nodiscard]] bool is_switch(DeviceId id) const { return kind(id) == DeviceKind::network_switch; }

  const Cluster& cluster_;
  std::vector<std::int64_t> nodes_;
  std::vector<std::uint32_t> parts_;
  std::vector<std::set<std::int64_t>> nodes_served_;  ///< By part.
};

}  // namespace

PortGraph::PortGraph(const Cluster& cluster) {
  const Cabling* cabling = cluster.cabling.get();
  const auto pool_of = [&](DeviceId id) {
    return cabling != nullptr ? cabling->pool_of[id.index()] : id;
  };
  const FabricTest is_fabric(cluster);
  for (const Link& link : cluster.links) {
    carries_packets_.push_back(is_fabric(link));
  }
  std::vector<Link> cables;
  for (const Link& link : cabling != nullptr ? cabling->links : cluster.links) {
    if (is_fabric({pool_of(link.from), pool_of(link.to)})) {
      cables.push_back(link);
    }
  }
  std::ranges::stable_sort(cables, {}, &Link::from);
  add_sockets(cluster, cabling != nullptr ? cabling->devices : cluster.devices, cables);
  for (PortId port = 0; port < size(); ++port) {
    if (const Socket& socket = sockets_[port]; !socket.at_switch) {
      host_ports_[{pool_of(socket.device), pool_of(sockets_[socket.peer].device)}].push_back(port);
    }
  }
}

bool PortGraph::has_failing_cable() const {
  return std::ranges::any_of(sockets_, [](const Socket& socket) {
    return std::ranges::count(socket.history, Rate(), &LinkStep::bandwidth) > 0;
  });
}

void PortGraph::add_sockets(const Cluster& cluster, std::span<const Device> devices,
                            std::span<const Link> cables) {
  for (const Device& device : devices) {
    names_.push_back(device.name);
  }
  first_ports_.assign(devices.size() + 1, 0);
  // The k-th link from a to b and the k-th from b to a are one cable.
  std::multimap<std::pair<DeviceId, DeviceId>, PortId> unpaired;
  for (const Link& cable : cables) {
    const PortId port = size();
    ++first_ports_[cable.from.index() + 1];
    sockets_.push_back({cable.from, 0, cable.bandwidth, cable.latency,
                        devices[cable.from.index()].kind == DeviceKind::network_switch});
    if (cluster.changes) {
      sockets_.back().history = cluster.changes->history_of(cable);
    }
    const std::pair back(cable.to, cable.from);
    if (const auto other = unpaired.lower_bound(back);
        other != unpaired.end() && other->first == back) {
      sockets_[port].peer = other->second;
      sockets_[other->second].peer = port;
      unpaired.erase(other);
    } else {
      unpaired.emplace(std::pair(cable.from, cable.to), port);
    }
  }
  std::partial_sum(first_ports_.begin(), first_ports_.end(), first_ports_.begin());
  if (!unpaired.empty()) {
    const auto [from, to] = unpaired.begin()->first;
    refuse(cluster.name,
           fmt::format("the link from {} to {} has none back, which the packet model needs for "
                       "ACKs and pause frames",
                       quote(names_[from.index()]), quote(names_[to.index()])),
           "add the other direction, or use --network-model flow");
  }
}

}  // namespace rankcast::packet
