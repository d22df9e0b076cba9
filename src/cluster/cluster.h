#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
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
  std::uint32_t cables = 1;   ///< How many were pooled into it.
  std::uint32_t history = 0;  ///< In Cluster::changes. Zero if it stays as it is during a run.
};

/// Zero stands for a figure that is not known.
struct GpuModel {
  double peak_flops = 0;  ///< Per second, in dense 16-bit products.
  double peak_flops_fp4 = 0;
  double peak_flops_fp8 = 0;
  double peak_flops_tf32 = 0;
  double peak_flops_fp32 = 0;
  double peak_flops_fp64 = 0;
  Rate memory_bandwidth;
  Bytes memory;
  Rate host_bandwidth;                   ///< To or from the host's memory.
  std::uint32_t compute_capability = 0;  ///< NVIDIA's, times ten: 90 for Hopper.

  // The compute model of generated traces. The defaults give a plain roofline.
  std::uint32_t multiprocessors = 0;  ///< A GEMM's tiles run in waves of this many.
  double gemm_efficiency = 1;         ///< The share of peak_flops that a large GEMM reaches.
  double fp8_efficiency = 0;          ///< The same of peak_flops_fp8; gemm_efficiency if not known.
  double fp4_efficiency = 0;
  double attention_efficiency = 1;  ///< The same for fused attention with heads of size 128.
  double attention_backward_efficiency = 0;  ///< attention_efficiency if not known.
  /// The softmax of a score takes as long as this much more head size would.
  double softmax_width = 0;
  double memory_efficiency = 1;  ///< The share of memory_bandwidth that a kernel reaches.
  Time kernel_latency;           ///< Added to each kernel on the GPU.
  Time launch_interval;          ///< The host's time to issue one kernel.
  double overlap_slowdown = 0;   ///< See Rules::overlap_slowdown.
};

struct Gpu {
  DeviceId device;
  std::uint32_t node = 0;  ///< The server that holds it.
  double speed = 1;        ///< Compute times are divided by this.
};

/// What collectives pay beyond their links. The defaults are free.
struct SoftwareCosts {
  Time launch;
  Time message_latency;
  Rate copy_rate = Rate::max();
  Rate reduce_rate = Rate::max();
};

enum class Routing : std::uint8_t {
  spray,  ///< Interchangeable switches and cables are pooled, so a transfer uses them all.
  ecmp,   ///< A transfer takes one of the shortest paths, drawn from the seed.
};

/// How the GPUs along one dimension of a grid are joined.
struct Axis {
  enum class Kind : std::uint8_t { line, ring, full, network_switch };

  Kind kind = Kind::ring;
  std::uint32_t size = 1;
};

struct Cabling;
class Changes;
struct LibraryModel;
struct Sites;
struct Transport;

struct Cluster {
  std::string name;
  std::string description;
  std::vector<Device> devices;  ///< Indexed by DeviceId.
  std::vector<Link> links;      ///< Indexed by LinkId.
  std::vector<Gpu> gpus;        ///< Indexed by GpuId, in the order in which ranks take them.
  GpuModel gpu_model;
  SoftwareCosts costs;
  /// If set, collectives run as the vendor's library would run them.
  std::shared_ptr<const LibraryModel> library;
  /// The logical shape that hierarchical collectives follow. The first dimension varies fastest,
  /// and the product is the number of GPUs. Empty if the cluster has no such shape.
  std::vector<std::uint32_t> dimensions;
  bool from_astra = false;  ///< Read from network.yml, so involved_dim applies.

  /// How the packet model's NICs and switches behave. If null, the defaults.
  std::shared_ptr<const Transport> transport;
  /// The switches and cables before they were pooled, where the packet model needs them.
  std::shared_ptr<const Cabling> cabling;

  /// What happens to links and GPUs during a run. Null if nothing does.
  std::shared_ptr<const Changes> changes;
  /// Null if it is all in one place.
  std::shared_ptr<const Sites> sites;
  /// Until it is pooled: the links before any override, if there was one.
  std::vector<Link> designed_links;
  /// A route that has both links of a key also takes the third (spray_limits.h).
  std::map<std::pair<LinkId, LinkId>, LinkId> spray_limits;

  Routing routing = Routing::spray;
  std::uint64_t seed = 0;
  /// If not empty, the graph is as make_grid built it, and routes cross these axes in order.
  std::vector<Axis> grid;
  /// On a grid, a route ends after the first axis that it crosses, as in ASTRA-sim.
  bool lowest_dimension_only = false;

  /// By rank. If empty, ranks take the GPUs in order.
  std::vector<GpuId> placement;

  /// The only passage from ranks to GPUs. The cluster may be too small to have that GPU.
  [[nodiscard]] GpuId gpu_of(Rank rank) const {
    return rank.index() < placement.size() ? placement[rank.index()] : GpuId(rank.index());
  }
  [[nodiscard]] const Gpu& gpu(GpuId id) const { return gpus[id.index()]; }
};

}  // namespace rankcast
