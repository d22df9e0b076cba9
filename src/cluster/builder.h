#pragma once

#include <cstdint>
#include <string>

#include "cluster/cluster.h"

namespace rankcast {

// A cluster beyond these is refused before its memory is taken.
inline constexpr std::uint32_t max_gpus = 1U << 21;
inline constexpr std::uint32_t max_devices = 1U << 23;
inline constexpr std::uint32_t max_links = 1U << 25;
/// A petabyte a second, so that no sum over a pool or a device overflows.
inline constexpr Rate max_bandwidth = gigabytes_per_second(1'000'000);
/// Keeps the latency of the longest route below time_limit.
inline constexpr Time max_latency = milliseconds(1'000);

/// What both directions of a cable offer.
struct Cable {
  Rate bandwidth = gigabytes_per_second(50);
  Time latency = nanoseconds(500);
};

/// Refuses a figure beyond the limits above, with an error at `place`.
void check_cable(Cable cable, const std::string& place);
void check_cluster_size(double gpus, double links, const std::string& place);

/// The GPU becomes the next rank.
DeviceId add_gpu(Cluster& cluster, std::string name, std::uint32_t node);
DeviceId add_nic(Cluster& cluster, std::string name);
DeviceId add_switch(Cluster& cluster, std::string name, bool reduces = false);
void add_link(Cluster& cluster, DeviceId from, DeviceId to, Cable cable);
/// Adds a link in each direction.
void connect(Cluster& cluster, DeviceId a, DeviceId b, Cable cable);

inline bool is_gpu(const Cluster& cluster, DeviceId device) {
  return cluster.devices[device.index()].kind == DeviceKind::gpu;
}

/// {GPUs per node, nodes} without its ones, if ranks fill equal nodes in order. Otherwise empty.
std::vector<std::uint32_t> dimensions_of_nodes(const Cluster& cluster);

}  // namespace rankcast
