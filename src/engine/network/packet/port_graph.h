#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cluster/changes.h"
#include "cluster/cluster.h"
#include "engine/contract/packet_record.h"

namespace rankcast::packet {

/// One end of a cable, with the figures of the direction that leaves by it.
struct Socket {
  DeviceId device;  ///< Before pooling.
  PortId peer = 0;
  Rate rate;
  Time delay;
  bool at_switch = false;
  std::span<const LinkStep> history;
};

/// The part of a cluster that carries packets, with each switch and cable on its own. That is all
/// but the links inside nodes. GPUs and NICs are its *hosts*, which do not forward.
class PortGraph {
 public:
  explicit PortGraph(const Cluster& cluster);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(sockets_.size()); }
  [[nodiscard]] const Socket& operator[](PortId port) const { return sockets_[port]; }
  [[nodiscard]] const std::vector<std::string>& device_names() const { return names_; }
  [[nodiscard]] PortId first_port(DeviceId device) const { return first_ports_[device.index()]; }
  [[nodiscard]] PortId end_port(DeviceId device) const { return first_ports_[device.index() + 1]; }

  [[nodiscard]] bool has_failing_cable() const;

  /// Whether this link of the cluster stands for cables of the graph.
  [[nodiscard]] bool carries_packets(LinkId link) const { return carries_packets_[link.index()]; }
  /// For a link of the cluster that leaves or enters hosts: the ports of those hosts on it.
  [[nodiscard]] std::span<const PortId> host_ports(DeviceId hosts, DeviceId far_side) const {
    return host_ports_.at({hosts, far_side});
  }

 private:
  void add_sockets(const Cluster& cluster, std::span<const Device> devices,
                   std::span<const Link> cables);

  std::vector<Socket> sockets_;
  std::vector<PortId> first_ports_;
  std::vector<std::string> names_;
  std::vector<bool> carries_packets_;
  std::map<std::pair<DeviceId, DeviceId>, std::vector<PortId>> host_ports_;
};

}  // namespace rankcast::packet
