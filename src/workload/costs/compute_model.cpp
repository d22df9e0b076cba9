#include "workload/costs/compute_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "workload/costs/costs.h"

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

double kernel_seconds(const Kernel& kernel, const GpuModel& gpu) {
  const bool is_gemm = kernel.kind == Kernel::Kind::gemm;
  const double flops = is_gemm && gpu.multiprocessors > 0
                           ? occupied_flops(kernel.gemm, gpu.multiprocessors)
                           : flops_of(kernel);
  const double flop_rate =
      gpu.peak_flops * (is_gemm ? gpu.gemm_efficiency : gpu.attention_efficiency);
  const double byte_rate =
      static_cast<double>(gpu.memory_bandwidth.count()) * gpu.memory_efficiency;
  return std::max(flops / flop_rate, bytes_of(kernel) / byte_rate) + to_seconds(gpu.kernel_latency);
}

}  // namespace

double flops_of(const Kernel& kernel) {
  return kernel.kind == Kernel::Kind::gemm ? flops_of(kernel.gemm) : kernel.flops;
}

double bytes_of(const Kernel& kernel) {
  return kernel.kind == Kernel::Kind::gemm ? bytes_of(kernel.gemm)
                                           : static_cast<double>(kernel.bytes.count());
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
