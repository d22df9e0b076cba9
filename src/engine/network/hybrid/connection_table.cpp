#include "engine/network/hybrid/connection_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"

namespace rankcast {

std::size_t ConnectionTable::LastingHash::operator()(const LastingKey& key) const {
  const auto& [first, last, group, channel] = key;
  return keyed_random(std::uint64_t{first.index()} << 32 | last.index(),
                      std::uint64_t{group.index()} << 32 | channel);
}

std::span<const std::uint32_t> ConnectionTable::pairs_for(const PacketLeg& leg, GroupId group,
                                                          std::uint32_t channel) {
  if (fabric_.rules.mimics_ns3) {
    latest_ = open_for_one_message(cluster_.links[leg.first.index()].from,
                                   cluster_.links[leg.last.index()].to);
    return {&latest_, 1};
  }
  const auto [entry, is_new] = lasting_.try_emplace({leg.first, leg.last, group, channel});
  if (is_new) {
    entry->second = open_lasting(leg, keyed_random(group.index(), channel));
  }
  return entry->second;
}

/// A link of the cluster may stand for several cables, or for those of several NICs. Each gets a
/// connection, to the nearest of the ports at the other end.
std::vector<std::uint32_t> ConnectionTable::open_lasting(const PacketLeg& leg, std::uint64_t key) {
  constexpr std::uint32_t first_dynamic_port = 49'152;
  const Link& first = cluster_.links[leg.first.index()];
  const Link& last = cluster_.links[leg.last.index()];
  const std::span<const PortId> sources = fabric_.graph.host_ports(first.from, first.to);
  const std::span<const PortId> destinations = fabric_.graph.host_ports(last.to, last.from);
  std::vector<std::uint32_t> pairs;
  for (std::size_t rail = 0; rail < std::max(sources.size(), destinations.size()); ++rail) {
    const PortId source = sources[rail % sources.size()];
    std::optional<std::pair<std::uint32_t, PortId>> nearest;
    for (std::size_t turn = 0; turn < destinations.size(); ++turn) {
      const PortId destination = destinations[(rail + turn) % destinations.size()];
      const auto switches = fabric_.intact_paths.switches_between(source, destination);
      if (switches && (!nearest || *switches < nearest->first)) {
        nearest.emplace(*switches, destination);
      }
    }
    if (nearest) {
      const auto port = static_cast<std::uint16_t>(keyed_random(key, rail) | first_dynamic_port);
      pairs.push_back(fabric_.connect(source, nearest->second, port));
    }
  }
  if (pairs.empty()) {
    refuse(cluster_.name,
           fmt::format("no path of switches leads from {} to {}",
                       quote(cluster_.devices[first.from.index()].name),
                       quote(cluster_.devices[last.to.index()].name)),
           "add a link between their switches");
  }
  return pairs;
}

std::vector<ConnectionTable::PortPair> ConnectionTable::nearest_ports(DeviceId from, DeviceId to) {
  const packet::PortGraph& graph = fabric_.graph;
  std::vector<PortPair> nearest;
  std::uint32_t fewest = std::numeric_limits<std::uint32_t>::max();
  for (PortId source = graph.first_port(from); source < graph.end_port(from); ++source) {
    for (PortId end = graph.first_port(to); end < graph.end_port(to); ++end) {
      const auto switches = fabric_.intact_paths.switches_between(source, end);
      if (switches && *switches < fewest) {
        fewest = *switches;
        nearest.clear();
      }
      if (switches == fewest) {
        nearest.push_back({source, end});
      }
    }
  }
  return nearest;
}

std::uint32_t ConnectionTable::open_for_one_message(DeviceId from, DeviceId to) {
  constexpr std::uint32_t host_hash_seed = 0x8bad'f00d;
  HostPair& hosts = host_pairs_[std::uint64_t{from.index()} << 32 | to.index()];
  if (hosts.choices.empty()) {
    hosts.choices = nearest_ports(from, to);
  }
  const std::uint16_t source_port = hosts.next_source_port++;
  const std::size_t drawn = packet::FiveTuple{from, to, source_port}.hash(host_hash_seed);
  // It passes over a choice that a failed link has cut, unless all are.
  PortPair ports{};
  for (std::size_t turn = 0; turn < hosts.choices.size(); ++turn) {
    ports = hosts.choices[(drawn + turn) % hosts.choices.size()];
    if (fabric_.paths.switches_between(ports.source, ports.destination)) {
      break;
    }
  }
  return fabric_.connect(ports.source, ports.destination, source_port);
}

}  // namespace rankcast
