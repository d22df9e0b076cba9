#include "compat/astra/node_costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/unit_text.h"
#include "compat/astra/rounding.h"
#include "workload/costs/costs.h"

namespace rankcast::astra {
namespace {

struct RooflineWork {
  double operations = 0;
  double bytes = 0;
};

std::optional<RooflineWork> effort_of(const RankTrace& trace, std::uint32_t index) {
  const Node& node = trace.program->nodes[index];
  if (const auto flops = trace.flops_of(index); flops && node.bytes) {
    return RooflineWork{*flops, static_cast<double>(node.bytes->count())};
  }
  if (node.gemm) {
    return RooflineWork{flops_of(*node.gemm), bytes_of(*node.gemm)};
  }
  return std::nullopt;
}

Time replayed_time(Time recorded) {
  return std::max(nanoseconds(cycles_of(recorded)), nanoseconds(1));
}

}  // namespace

const NodeCosts& NodeCoster::costs_of(const Workload& workload, Rank rank) {
  const RankTrace& trace = workload.ranks[rank.index()];
  const Rank own = workload.jitter.amplitude != 0 ? rank : Rank();
  const auto [entry, is_new] =
      known_.try_emplace({trace.program.get(), trace.recorded.get(), trace.flops.get(), own});
  if (is_new) {
    entry->second = compute_costs(trace, workload.jitter, rank);
  }
  return entry->second;
}

NodeCosts NodeCoster::compute_costs(const RankTrace& trace, const Jitter& jitter, Rank rank) {
  const std::vector<Node>& nodes = trace.program->nodes;
  std::vector<Time> times(nodes.size());
  Utilization sums;
  double compute_ns = 1;  // ASTRA-sim's guard against a division by zero.
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    const bool computes = node.kind == NodeKind::compute;
    const bool on_gpu = computes && !node.on_cpu;
    const double factor = on_gpu ? jitter_factor(jitter, rank, node.id) : 1;
    const bool modelled = on_gpu && system_.roofline && !system_.replay_only;
    const auto effort = modelled ? effort_of(trace, index) : std::nullopt;
    times[index] = effort ? roofline_time(std::round(effort->operations * factor),
                                          std::round(effort->bytes * factor), sums)
                          : time_without_roofline(trace, index, factor);
    if (times[index] >= time_limit) {
      refuse(fmt::format("{}: node {}", trace.source, node.id), "it takes more than 26 days",
             "check the units of its time, FLOPs and bytes, and of peak-perf and local-mem-bw");
    }
    compute_ns += computes ? to_nanoseconds(times[index]) : 0;
  }
  return {std::make_shared<const std::vector<Time>>(std::move(times)),
          {sums.compute_bound / compute_ns, sums.compute / compute_ns, sums.memory / compute_ns,
           sums.operations_per_byte / compute_ns}};
}

/// The operations are in ASTRA-sim's order, since a last bit decides the rounding.
Time NodeCoster::roofline_time(double operations, double bytes, Utilization& sums) const {
  const double peak = system_.peak_teraflops * 1e12;
  const double bandwidth = system_.memory_gb_per_second * 1e9;
  if (peak == 0 || bandwidth == 0) {
    refuse(system_.path,
           fmt::format("roofline-enabled needs {}", peak == 0 ? "peak-perf" : "local-mem-bw"),
           "give peak-perf in TFLOP/s and local-mem-bw in GB/s, or set roofline-enabled to 0");
  }
  if (bytes == 0) {
    return {};
  }
  // ASTRA-sim divides by zero where there are no operations. With one, the bytes decide.
  operations = std::max(operations, 1.0);
  const double intensity = operations / bytes;
  const double speed = std::min(bandwidth * intensity, peak);
  const Time time = whole_nanoseconds(operations / speed * 1e9);
  const double weight = to_nanoseconds(time);
  sums.compute_bound += speed < peak ? 0 : weight;
  sums.compute += speed / peak * weight;
  sums.memory += speed / intensity / bandwidth * weight;
  sums.operations_per_byte += intensity * weight;
  return time;
}

Time NodeCoster::time_without_roofline(const RankTrace& trace, std::uint32_t index, double factor) {
  const Node& node = trace.program->nodes[index];
  const Time recorded = scaled(trace.recorded_of(index), factor);
  if (node.kind == NodeKind::marker) {
    return no_time;
  }
  if (node.kind == NodeKind::compute) {
    const bool has_work = node.gemm || trace.flops_of(index).value_or(0) > 0;
    if (!node.on_cpu && system_.roofline && !system_.replay_only) {
      warnings_.add(
          "compute nodes without both num_ops and tensor_size take their recorded duration; "
          "with roofline-enabled, ASTRA-sim stops at them");
    } else if (recorded <= Time() && has_work && !flaws_.has(Flaw::free_compute)) {
      flaws_.add(Flaw::free_compute, fmt::format("node {}, {}", node.id, quote(node.name)));
    }
    return replayed_time(recorded);
  }
  if (system_.replay_only || !node.bytes) {
    return replayed_time(recorded);
  }
  if (!has_remote_memory_ &&
      (node.kind == NodeKind::memory_load || node.kind == NodeKind::memory_store)) {
    refuse(fmt::format("{}: node {}", trace.source, node.id),
           "a memory node needs remote memory, and there is none",
           "give --remote-memory-configuration a memory-type other than NO_MEMORY_EXPANSION");
  }
  if (node.kind == NodeKind::collective && node.collective == Collective::broadcast) {
    flaws_.add(Flaw::free_broadcast,
               fmt::format("node {} moves {} in {}", node.id, format_size(*node.bytes),
                           format_time(replayed_time(recorded))));
    return replayed_time(recorded);
  }
  return no_time;
}

}  // namespace rankcast::astra
