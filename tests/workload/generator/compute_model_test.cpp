#include "workload/costs/compute_model.h"

#include <gtest/gtest.h>

#include "support/print.h"

namespace rankcast {
namespace {

/// One FLOP takes a picosecond, and one byte ten.
constexpr GpuModel plain_gpu{.peak_flops = 1e12, .memory_bandwidth = gigabytes_per_second(100)};

Time time_of(const Kernel& kernel, const GpuModel& gpu) { return run_time({&kernel, 1}, gpu); }

Kernel product(std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.kind = Kernel::Kind::gemm, .gemm = {m, n, k}};
}

TEST(ComputeModel, WithoutParametersItIsARooflineForEachKernel) {
  EXPECT_EQ(time_of(product(100, 100, 100), plain_gpu), Time(2'000'000));
  EXPECT_EQ(time_of(product(1, 100, 100), plain_gpu), Time(10 * 2 * (100 + 10'000 + 100)));
  EXPECT_EQ(time_of({.bytes = Bytes(500), .count = 3}, plain_gpu), Time(15'000));
}

TEST(ComputeModel, EachKindHasItsEfficiency) {
  GpuModel gpu = plain_gpu;
  gpu.gemm_efficiency = 0.8;
  gpu.attention_efficiency = 0.5;
  gpu.memory_efficiency = 0.4;
  gpu.kernel_latency = Time(7);
  EXPECT_EQ(time_of(product(100, 100, 100), gpu), Time(2'500'007));
  EXPECT_EQ(time_of({.kind = Kernel::Kind::attention, .flops = 1000}, gpu), Time(2007));
  EXPECT_EQ(time_of({.bytes = Bytes(100), .count = 2}, gpu), Time(2 * 2507));
}

TEST(ComputeModel, TilesRunInWholeWaves) {
  GpuModel gpu = plain_gpu;
  gpu.multiprocessors = 4;
  gpu.memory_bandwidth = gigabytes_per_second(1'000'000);
  // Four tiles of 256 x 128 fill one wave, and each costs 128 steps of the sum beyond its 128.
  constexpr std::int64_t wave = 4 * 2 * 256 * 128 * (128 + 128);
  EXPECT_EQ(time_of(product(512, 256, 128), gpu), Time(wave));
  EXPECT_EQ(time_of(product(500, 250, 128), gpu), Time(wave));
  EXPECT_EQ(time_of(product(1024, 256, 128), gpu), Time(2 * wave));
  // A single tile with a long sum is split four ways.
  EXPECT_EQ(time_of(product(256, 128, 4 * 12'800), gpu), Time(wave / 256 * (12'800 + 128)));
}

TEST(ComputeModel, TilesHideOnlyPartOfTheirTraffic) {
  // One tile has 2^24 FLOPs of work, and moves 163,840 bytes. Those take 4 us and 3 us.
  const GpuModel gpu{.peak_flops = (1 << 24) / 4e-6,
                     .memory_bandwidth = Rate(54'613'333'333),
                     .multiprocessors = 1};
  EXPECT_EQ(time_of(product(256, 128, 128), gpu), microseconds(5));
}

TEST(ComputeModel, AProductRunsAtItsTypesPeakOrTheNearest) {
  GpuModel gpu = plain_gpu;
  gpu.peak_flops_fp8 = 2e12;
  gpu.peak_flops_fp32 = 1e11;
  const auto time_in = [&](NumberType type) {
    return time_of({.kind = Kernel::Kind::gemm, .gemm = {1000, 1000, 1000, 1, type}}, gpu);
  };
  EXPECT_EQ(time_in(NumberType::fp16), milliseconds(2));
  EXPECT_EQ(time_in(NumberType::fp8), milliseconds(1));
  EXPECT_EQ(time_in(NumberType::fp4), milliseconds(1));
  EXPECT_EQ(time_in(NumberType::tf32), milliseconds(20));
  EXPECT_EQ(time_in(NumberType::fp64), milliseconds(20));
  gpu.fp8_efficiency = 0.5;
  EXPECT_EQ(time_in(NumberType::fp8), milliseconds(2));
}

TEST(ComputeModel, TheSoftmaxGainsNothingFromSmallHeadsOrNarrowTypes) {
  GpuModel gpu = plain_gpu;
  gpu.peak_flops_fp8 = 2e12;
  gpu.softmax_width = 128;
  AttentionShape shape{.queries = 1000, .keys = 1000, .visible_keys = 500};
  // 500,000 scores, each of two products with 128 multiply-adds.
  EXPECT_EQ(time_of(attention_kernel(shape, false), gpu), microseconds(256));
  EXPECT_EQ(time_of(attention_kernel(shape, true), gpu), microseconds(640));
  shape.type = NumberType::fp8;
  EXPECT_EQ(time_of(attention_kernel(shape, false), gpu), microseconds(192));
  shape.type = NumberType::bf16;
  shape.key_size = shape.value_size = 64;
  EXPECT_EQ(time_of(attention_kernel(shape, false), gpu), microseconds(192));
}

TEST(ComputeModel, ShortAttentionPaysForItsEdges) {
  GpuModel gpu = plain_gpu;
  gpu.multiprocessors = 2;
  // One tile of queries leaves half of the GPU idle, and visits 384 more keys than it needs.
  const AttentionShape shape{.queries = 128, .keys = 256, .visible_keys = 128};
  EXPECT_EQ(time_of(attention_kernel(shape, false), gpu),
            Time(2 * 4 * 128 * 128 * (128 + 384)) + microseconds(25));
}

TEST(ComputeModel, ACopyToTheHostAndASlowKernel) {
  GpuModel gpu = plain_gpu;
  gpu.host_bandwidth = gigabytes_per_second(1);
  EXPECT_EQ(time_of({.kind = Kernel::Kind::host_copy, .bytes = Bytes(1000)}, gpu), microseconds(1));
  EXPECT_EQ(time_of({.bytes = Bytes(500), .speed = 0.25}, gpu), Time(20'000));
}

TEST(ComputeModel, TheHostPaysForEachLaunch) {
  const std::vector<Kernel> kernels{{.count = 5}, product(8, 8, 8)};
  EXPECT_EQ(issue_time(kernels, {.launch_interval = microseconds(10)}), microseconds(60));
}

}  // namespace
}  // namespace rankcast
