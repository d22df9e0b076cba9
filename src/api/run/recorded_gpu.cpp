#include "api/run/recorded_gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "workload/costs/compute_model.h"
#include "workload/kernels/kernel_classifier.h"

namespace rankcast {
namespace {

/// A GPU as its driver names it, and how its data sheet differs from the nearest preset's.
struct KnownGpu {
  std::string_view word;  ///< In its normalized name.
  std::string_view preset;
  double bandwidth_gb_s = 0;
  double peak_share = 1;
  std::int64_t most_gib = 1024;
};

/// A word that contains another comes before it.
constexpr auto known_gpus = std::to_array<KnownGpu>({
    {"gb300", "gb300-nvl72"},
    {"b300", "dgx-b300"},
    {"gb200", "gb200-nvl72"},
    {"b200", "dgx-b200"},
    {"gh200", "dgx-h200", 4000, 1, 100},
    {"h200", "dgx-h200"},
    {"h20", "dgx-h100", 4000, 148.0 / 989},
    {"h100pcie", "dgx-h100", 2000, 756.0 / 989},
    {"h800pcie", "dgx-h100", 2000, 756.0 / 989},
    {"h100nvl", "dgx-h100", 3900, 835.0 / 989},
    {"h100", "dgx-h100"},
    {"h800", "dgx-h800"},
    {"rtx", ""},  // An RTX A1000 is no A100.
    {"a10080gbpcie", "dgx-a100", 1935},
    {"a100", "dgx-a100", 1555, 1, 48},
    {"a100", "dgx-a100"},
    {"a800", "dgx-a100", 1555, 1, 48},
    {"a800", "dgx-a100"},
    {"v100pcie", "dgx-1", 900, 112.0 / 125},
    {"v100", "dgx-1"},
    {"mi300x", "mi300x"},
    {"mi325x", "mi300x", 6000},
    {"amdgpuof304", "mi300x", 0, 1, 200},
    {"amdgpuof304", "mi300x", 6000},
});

constexpr std::array typed_peaks{&GpuModel::peak_flops_fp4, &GpuModel::peak_flops_fp8,
                                 &GpuModel::peak_flops_tf32, &GpuModel::peak_flops_fp32,
                                 &GpuModel::peak_flops_fp64};

const KnownGpu* find_recorded_gpu(const Workload& workload) {
  const std::string name = normalized_name(find_text(workload.metadata, recorded_gpu_entry));
  const std::int64_t memory = find_integer(workload.metadata, recorded_gpu_memory_entry)
                                  .value_or(name.ends_with("40gb") ? 0 : std::int64_t{64} << 30);
  const auto* found = std::ranges::find_if(known_gpus, [&](const KnownGpu& gpu) {
    return name.find(gpu.word) != std::string::npos && (memory >> 30) <= gpu.most_gib;
  });
  return found == known_gpus.end() || found->preset.empty() ? nullptr : found;
}

GpuModel gpu_model_of(const KnownGpu& known) {
  GpuModel gpu = ClusterHandle(std::string(known.preset)).build(0).cluster->gpu_model;
  gpu.peak_flops *= known.peak_share;
  for (const auto peak : typed_peaks) {
    gpu.*peak *= known.peak_share;
  }
  if (known.bandwidth_gb_s > 0) {
    gpu.memory_bandwidth = Rate(static_cast<std::int64_t>(known.bandwidth_gb_s * 1e9));
  }
  return gpu;
}

/// What only one of two GPUs states would pass for a difference between them.
void make_comparable(GpuModel& gpu, GpuModel& other) {
  gpu.peak_flops = gpu.peak_flops > 0 ? gpu.peak_flops : other.peak_flops;
  gpu.memory_bandwidth =
      gpu.memory_bandwidth > Rate() ? gpu.memory_bandwidth : other.memory_bandwidth;
  if (gpu.gemm_efficiency == 1 && gpu.memory_efficiency == 1) {
    GpuModel plain{.peak_flops = other.peak_flops, .memory_bandwidth = other.memory_bandwidth};
    for (const auto peak : typed_peaks) {
      plain.*peak = gpu.*peak > 0 ? other.*peak : 0;
    }
    other = plain;
  }
}

/// Stands for the kernels of a class whose shapes are not known.
Kernel large_kernel(KernelClass kind, NumberType type) {
  constexpr std::int64_t side = 16384;
  if (kind == KernelClass::product) {
    return {.kind = Kernel::Kind::gemm, .gemm = {.m = side, .n = side, .k = side, .input = type}};
  }
  if (kind == KernelClass::attention) {
    return attention_kernel({.heads = 64,
                             .kv_heads = 64,
                             .queries = side,
                             .keys = side,
                             .visible_keys = side / 2.0,
                             .type = type},
                            false);
  }
  return {.bytes = mebibytes(side)};
}

/// Multiplies each recorded time by the ratio of the compute model's times on two GPUs.
class KernelRescaler {
 public:
  KernelRescaler(const GpuModel& from, const GpuModel& to, std::string_view patterns)
      : from_(from), to_(to), classifier_(patterns, "the workload's kernel patterns") {
    // A preset's latency also covers the gap between kernels, which a profile holds apart.
    constexpr Time shortest_kernel = microseconds(2);
    from_.kernel_latency = to_.kernel_latency = std::min(from.kernel_latency, shortest_kernel);
  }

  std::shared_ptr<const std::vector<Time>> times_of(const RankTrace& trace) {
    auto& times = times_[{trace.program.get(), trace.recorded.get()}];
    if (!times) {
      std::vector<Time> rescaled;
      rescaled.reserve(trace.program->nodes.size());
      for (std::uint32_t i = 0; i < trace.program->nodes.size(); ++i) {
        rescaled.push_back(time_of(trace.program->nodes[i], trace.recorded_of(i)));
      }
      times = std::make_shared<const std::vector<Time>>(std::move(rescaled));
    }
    return times;
  }

  [[nodiscard]] std::map<std::string, double> scales() const {
    std::map<std::string, double> by_class;
    for (const auto& [kind, seconds] : totals_) {
      by_class.emplace(name_of(kind), seconds.second / seconds.first);
    }
    return by_class;
  }

 private:
  [[nodiscard]] double ratio_for(const Kernel& kernel) const {
    const Time before = run_time({&kernel, 1}, from_);
    return before > Time() ? to_seconds(run_time({&kernel, 1}, to_)) / to_seconds(before) : 1;
  }

  Time time_of(const Node& node, Time recorded) {
    if (node.kind != NodeKind::compute || node.on_cpu || recorded <= Time()) {
      return recorded;
    }
    const KernelTraits& traits = classifier_.traits_of(node.name);
    const KernelClass kind = node.gemm ? KernelClass::product : traits.kind;
    if (kind >= KernelClass::fixed) {
      return recorded;
    }
    Time time;
    if (node.gemm) {
      time = scaled(recorded, ratio_for({.kind = Kernel::Kind::gemm, .gemm = *node.gemm}));
    } else {
      const NumberType type = traits.type.value_or(NumberType::bf16);
      const auto [ratio, is_new] = ratios_.try_emplace({kind, type});
      ratio->second = is_new ? ratio_for(large_kernel(kind, type)) : ratio->second;
      // Starting a kernel takes no less time on a GPU with more throughput.
      const Time latency = std::min(recorded, from_.kernel_latency);
      time = latency + scaled(recorded - latency, ratio->second);
    }
    totals_[kind].first += to_seconds(recorded);
    totals_[kind].second += to_seconds(time);
    return time;
  }

  GpuModel from_;
  GpuModel to_;
  KernelClassifier classifier_;
  std::map<std::pair<KernelClass, NumberType>, double> ratios_;
  std::map<std::pair<const void*, const void*>, std::shared_ptr<const std::vector<Time>>> times_;
  std::map<KernelClass, std::pair<double, double>> totals_;  ///< Seconds before and after.
};

bool states_speed(const GpuModel& gpu) {
  return gpu.peak_flops > 0 || gpu.memory_bandwidth > Rate();
}

/// Empty where the recorded times stay.
std::optional<GpuModel> gpu_to_move_from(const Workload& workload, const RunOptions& options,
                                         const GpuModel& target, Warnings& warnings) {
  if (!options.recorded_on.empty()) {
    const GpuModel gpu = ClusterHandle(options.recorded_on).build(0).cluster->gpu_model;
    if (gpu.peak_flops <= 0 || gpu.memory_bandwidth == Rate()) {
      refuse(
          "--recorded-on", quote(options.recorded_on) + " does not give its GPU's speed",
          "name a preset, or a cluster file whose gpu block has peak_flops and memory_bandwidth");
    }
    if (!states_speed(target)) {
      warnings.add("--recorded-on has no effect, since the cluster does not give its GPU's speed");
    }
    return gpu;
  }
  const std::string_view name = find_text(workload.metadata, recorded_gpu_entry);
  if (name.empty() || options.cluster.is_default() || !states_speed(target)) {
    return std::nullopt;
  }
  if (const KnownGpu* known = find_recorded_gpu(workload)) {
    return gpu_model_of(*known);
  }
  warnings.add(fmt::format(
      "the kernels keep the times that they took on {}, whose speed is not known; to rescale them, "
      "give --recorded-on a cluster file with that GPU's peak_flops and memory_bandwidth",
      quote(name)));
  return std::nullopt;
}

}  // namespace

RunOptions on_recorded_gpu(RunOptions options, const Workload& workload) {
  if (!options.cluster.is_default()) {
    return options;
  }
  if (!options.recorded_on.empty()) {
    options.cluster = options.recorded_on;
  } else if (const KnownGpu* known = find_recorded_gpu(workload)) {
    options.cluster = std::string(known->preset);
  }
  return options;
}

MovedWorkload move_to_gpu(const std::shared_ptr<const Workload>& workload,
                          const RunOptions& options, const GpuModel& gpu, Warnings& warnings) {
  MovedWorkload moved{workload, options.recorded_on.empty()
                                    ? std::string(find_text(workload->metadata, recorded_gpu_entry))
                                    : options.recorded_on};
  std::optional<GpuModel> from = gpu_to_move_from(*workload, options, gpu, warnings);
  if (!from || !states_speed(gpu)) {
    return moved;
  }
  GpuModel to = gpu;
  make_comparable(to, *from);
  make_comparable(*from, to);
  if (to.peak_flops == from->peak_flops && to.memory_bandwidth == from->memory_bandwidth) {
    return moved;
  }
  KernelRescaler rescaler(*from, to, find_text(workload->metadata, kernel_patterns_entry));
  auto copy = std::make_shared<Workload>(*workload);
  for (RankTrace& trace : copy->ranks) {
    trace.recorded = rescaler.times_of(trace);
  }
  moved.workload = std::move(copy);
  moved.scales = rescaler.scales();
  return moved;
}

}  // namespace rankcast
