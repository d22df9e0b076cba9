#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

enum class DeviceKind : std::uint8_t { gpu, nic, network_switch };

struct Device {
  DeviceKind kind = DeviceKind::gpu;
  std::string name;
  bool reduces = false;  ///< A switch that can multicast and add.
};

/// One direction of a cable, or of a pool of cables that packets are sprayed over.
struct Link {
  DeviceId from;
  DeviceId to;
  Rate bandwidth;
  Time latency;
  /// What feeds it cannot fill it, so the flow model leaves it out of the sharing.
  bool never_full = false;
};

/// Zero stands for a figure that is not known.
struct GpuModel {
  double peak_flops = 0;  ///< Per second.
  Rate memory_bandwidth;
  Bytes memory;
};

struct Gpu {
  DeviceId device;
  std::uint32_t node = 0;  ///< The machine that holds it.
  double speed = 1;        ///< Compute times are divided by this.
};

/// What collectives pay beyond their links. The defaults are free.
struct SoftwareCosts {
  Time launch;
  Time message_latency;
  Rate copy_rate = Rate::max();
  Rate reduce_rate = Rate::max();
};

struct Cluster {
  std::string name;
  std::vector<Device> devices;  ///< Indexed by DeviceId.
  std::vector<Link> links;      ///< Indexed by LinkId.
  std::vector<Gpu> gpus;        ///< Indexed by Rank: the placement is already applied.
  GpuModel gpu_model;
  SoftwareCosts costs;
  /// The logical shape that hierarchical collectives follow. The first dimension varies fastest,
  /// and the product is the number of GPUs. Empty if the cluster has no such shape.
  std::vector<std::uint32_t> dimensions;
  bool from_astra = false;  ///< Read from network.yml, so involved_dim applies.
};

}  // namespace rankcast
