#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/network/hybrid/route_parts.h"
#include "engine/network/packet/fabric_state.h"

namespace rankcast {

/// Finds or opens the queue pairs that carry a message over one leg.
class ConnectionTable {
 public:
  ConnectionTable(const Cluster& cluster, packet::FabricState& fabric)
      : cluster_(cluster), fabric_(fabric) {}

  /// A message is striped over all of them. The result lasts until the next call.
  std::span<const std::uint32_t> pairs_for(const PacketLeg& leg, GroupId group,
                                           std::uint32_t channel);

 private:
  struct PortPair {
    PortId source;
    PortId destination;
  };
  /// What ns-3 keeps for an ordered pair of hosts.
  struct HostPair {
    std::vector<PortPair> choices;
    std::uint16_t next_source_port = 10'000;
  };
  using LastingKey = std::tuple<LinkId, LinkId, GroupId, std::uint32_t>;
  struct LastingHash {
    std::size_t operator()(const LastingKey& key) const;
  };

  std::vector<std::uint32_t> open_lasting(const PacketLeg& leg, std::uint64_t key);
  std::uint32_t open_for_one_message(DeviceId from, DeviceId to);
  std::vector<PortPair> nearest_ports(DeviceId from, DeviceId to);

  const Cluster& cluster_;
  packet::FabricState& fabric_;
  std::unordered_map<LastingKey, std::vector<std::uint32_t>, LastingHash> lasting_;
  std::unordered_map<std::uint64_t, HostPair> host_pairs_;
  std::uint32_t latest_ = 0;
};

}  // namespace rankcast
