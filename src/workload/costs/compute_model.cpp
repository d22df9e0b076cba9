#include "workload/costs/compute_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "workload/costs/costs.h"
#include "workload/read_options.h"

namespace rankcast {
namespace {

/// The part of a product that one multiprocessor computes. Smaller tiles waste less at the edges,
/// and reuse their operands less.
struct Tile {
  double rows;
  double columns;
  double efficiency;
};

constexpr std::array<Tile, 6> gemm_tiles{{{256, 128, 1},
                                          {128, 256, 1},
                                          {128, 128, 0.95},
                                          {128, 64, 0.8},
                                          {64, 128, 0.8},
                                          {64, 64, 0.6}}};
/// Filling a tile's pipeline and storing its result take as long as this much of the sum.
constexpr double tile_overhead_depth = 128;
constexpr int most_splits = 8;

constexpr double usual_head_size = 128;
/// The queries that one multiprocessor takes at a time.
constexpr double attention_tile = 128;
/// Starting and ending a tile of queries, and the masked part of its last tile of keys, take as
/// long as this many keys.
constexpr double attention_overhead_keys = 384;
/// Preparing a call of attention, and waiting for its longest tile, in seconds.
constexpr double attention_startup = 25e-6;
/// PCIe 5 with 16 lanes, in bytes per second.
constexpr double usual_host_bandwidth = 50e9;

/// The FLOPs that the whole GPU could do in the time of the best tiling: tiles run in whole waves,
/// and a long sum may be split between multiprocessors.
double occupied_flops(const Gemm& gemm, double multiprocessors) {
  double best = std::numeric_limits<double>::infinity();
  for (const Tile& tile : gemm_tiles) {
    const double tiles = std::ceil(static_cast<double>(gemm.m) / tile.rows) *
                         std::ceil(static_cast<double>(gemm.n) / tile.columns) *
                         static_cast<double>(gemm.batch);
    for (int splits = 1; splits <= most_splits; splits *= 2) {
      const double waves = std::ceil(tiles * splits / multiprocessors);
      const double depth = static_cast<double>(gemm.k) / splits + tile_overhead_depth;
      best = std::min(best, waves * tile.rows * tile.columns * depth / tile.efficiency);
    }
  }
  return 2 * best * multiprocessors;
}

double known_or(double figure, double otherwise) { return figure > 0 ? figure : otherwise; }

double product_seconds(const Gemm& gemm, const GpuModel& gpu) {
  const NumberType type = gemm.input.number;
  double efficiency = gpu.gemm_efficiency;
  if (bits_of(type) <= 8) {
    efficiency = known_or(gpu.fp8_efficiency, efficiency);
  }
  if (type == NumberType::fp4) {
    efficiency = known_or(gpu.fp4_efficiency, efficiency);
  }
  const double flops =
      gpu.multiprocessors > 0 ? occupied_flops(gemm, gpu.multiprocessors) : flops_of(gemm);
  return flops / (peak_for(gpu, type) * efficiency);
}

/// The time of a FLOP of attention of this shape, against one of a long 16-bit sequence with heads
/// of the usual size. The softmax gains nothing from a small head or a narrow type, and a wider
/// head is no faster, since it leaves room for only smaller tiles.
double attention_slowdown(const Gemm& shape, const GpuModel& gpu) {
  const double products = gpu.peak_flops / peak_for(gpu, shape.input.number);
  if (flops_of(shape) == 0) {
    return products;
  }
  const double head_size = std::min(static_cast<double>(shape.k), usual_head_size);
  const double per_score =
      (products + gpu.softmax_width / head_size) / (1 + gpu.softmax_width / usual_head_size);
  if (gpu.multiprocessors == 0) {
    return per_score;
  }
  const double tiles =
      std::ceil(static_cast<double>(shape.m) / attention_tile) * static_cast<double>(shape.batch);
  return per_score * (1 + attention_overhead_keys / static_cast<double>(shape.n)) *
         std::max(1.0, gpu.multiprocessors / tiles);
}

double arithmetic_seconds(const Kernel& kernel, const GpuModel& gpu) {
  if (kernel.kind == Kernel::Kind::gemm) {
    return product_seconds(kernel.gemm, gpu);
  }
  const double efficiency =
      kernel.kind == Kernel::Kind::attention_backward
          ? known_or(gpu.attention_backward_efficiency, gpu.attention_efficiency)
          : gpu.attention_efficiency;
  const bool has_tiles = gpu.multiprocessors > 0 && flops_of(kernel.gemm) > 0;
  return kernel.flops * attention_slowdown(kernel.gemm, gpu) / (gpu.peak_flops * efficiency) +
         (has_tiles ? attention_startup : 0);
}

double kernel_seconds(const Kernel& kernel, const GpuModel& gpu) {
  const double byte_rate =
      kernel.kind == Kernel::Kind::host_copy
          ? known_or(static_cast<double>(gpu.host_bandwidth.count()), usual_host_bandwidth)
          : static_cast<double>(gpu.memory_bandwidth.count()) * gpu.memory_efficiency;
  const double arithmetic = arithmetic_seconds(kernel, gpu);
  const double traffic = bytes_of(kernel) / byte_rate;
  // Tiles wait for their operands and results at times, so neither hides the other in full.
  const bool is_tiled = kernel.kind == Kernel::Kind::gemm && gpu.multiprocessors > 0;
  const double seconds = is_tiled ? std::sqrt(arithmetic * arithmetic + traffic * traffic)
                                  : std::max(arithmetic, traffic);
  return seconds / kernel.speed + to_seconds(gpu.kernel_latency);
}

}  // namespace

double stated_peak(const GpuModel& gpu, NumberType type) {
  switch (type) {
    case NumberType::fp4:
      return gpu.peak_flops_fp4;
    case NumberType::fp8:
    case NumberType::int8:
      return gpu.peak_flops_fp8;
    case NumberType::fp16:
    case NumberType::bf16:
      return gpu.peak_flops;
    case NumberType::tf32:
      return gpu.peak_flops_tf32;
    case NumberType::fp32:
    case NumberType::int32:
      return gpu.peak_flops_fp32;
    default:
      return gpu.peak_flops_fp64;
  }
}

double peak_for(const GpuModel& gpu, NumberType type) {
  const auto peak_at = [&](int place) { return stated_peak(gpu, static_cast<NumberType>(place)); };
  for (int wider = static_cast<int>(type); wider < std::ssize(number_type_names); ++wider) {
    if (peak_at(wider) > 0) {
      return peak_at(wider);
    }
  }
  int narrower = static_cast<int>(type);
  while (narrower > 0 && peak_at(narrower) <= 0) {
    --narrower;
  }
  return peak_at(narrower);
}

double mean_peak(std::span<const Kernel> kernels, const GpuModel& gpu) {
  double flops = 0;
  double weighted = 0;
  for (const Kernel& kernel : kernels) {
    const double own = flops_of(kernel) * kernel.count;
    flops += own;
    weighted += own * (gpu.peak_flops / peak_for(gpu, kernel.gemm.input.number));
  }
  return flops > 0 ? gpu.peak_flops * (flops / weighted) : gpu.peak_flops;
}

Kernel attention_kernel(const AttentionShape& shape, bool backward) {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double rows = real(shape.batch) * real(shape.heads) * real(shape.queries);
  const double width = real(shape.key_size + shape.value_size);
  // Backward, each of the two products has two gradients, and the scores are found again.
  const double products = backward ? 2 * width + real(shape.key_size) : width;
  const double elements =
      (rows + real(shape.batch) * real(shape.kv_heads) * real(shape.keys)) * width;
  const double bytes = (backward ? 2 : 1) * elements * ElementType(shape.type).bytes();
  return {.kind = backward ? Kernel::Kind::attention_backward : Kernel::Kind::attention,
          .gemm = {shape.queries, std::llround(std::ceil(shape.visible_keys)),
                   (shape.key_size + shape.value_size) / 2,
                   std::min<std::int64_t>(shape.batch * shape.heads, max_gemm_side), shape.type},
          .flops = 2 * rows * shape.visible_keys * products,
          .bytes = Bytes(std::llround(std::min(bytes, real(max_traffic.count()))))};
}

double flops_of(const Kernel& kernel) {
  return kernel.kind == Kernel::Kind::gemm ? flops_of(kernel.gemm) : kernel.flops;
}

double bytes_of(const Kernel& kernel) {
  const bool is_plain_product = kernel.kind == Kernel::Kind::gemm && kernel.bytes == Bytes();
  return is_plain_product ? bytes_of(kernel.gemm) : static_cast<double>(kernel.bytes.count());
}

Time run_time(std::span<const Kernel> kernels, const GpuModel& gpu) {
  double seconds = 0;
  for (const Kernel& kernel : kernels) {
    seconds += kernel_seconds(kernel, gpu) * kernel.count;
  }
  return round_to_time(seconds * picoseconds_per_second);
}

Time issue_time(std::span<const Kernel> kernels, const GpuModel& gpu) {
  double launches = 0;
  for (const Kernel& kernel : kernels) {
    launches += kernel.count;
  }
  return scaled(gpu.launch_interval, launches);
}

}  // namespace rankcast
