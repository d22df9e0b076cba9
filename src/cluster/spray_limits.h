#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cluster/changes.h"
#include "cluster/cluster.h"

namespace rankcast {

/// The cables from one device to another, or to or from all devices of its class.
struct PoolEnds {
  DeviceId from;
  DeviceId to;

  friend auto operator<=>(const PoolEnds&, const PoolEnds&) = default;
};

/// Packets that go up into a pool of switches stay in one *plane* of it: a spine, with the cores
/// above it. If two leaves have lost cables to different planes, less can pass between the two than
/// either can send or receive.
struct SprayLimit {
  PoolEnds up;  ///< These ends are classes.
  PoolEnds down;
  Rate bandwidth;
  std::uint32_t history = 0;
};

/// The limits that ever bind, in a cluster that is not pooled yet. Nothing if two leaves ever have
/// no plane in common, so that the classes cannot be pooled. `designed` are the links before any
/// override, from which the classes come.
std::optional<std::vector<SprayLimit>> find_spray_limits(const Cluster& cluster,
                                                         std::span<const Link> designed,
                                                         std::span<const std::uint32_t> classes,
                                                         Changes& changes);

/// Gives each limit a link of the pooled cluster, which routes between its two leaves then take.
void add_spray_limits(Cluster& cluster, std::span<const SprayLimit> limits);

}  // namespace rankcast
