#include "workload/costs/costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/unit_text.h"
#include "cluster/changes.h"
#include "workload/costs/compute_model.h"

namespace rankcast {
namespace {

/// An H100 SXM with dense 16-bit arithmetic, for clusters that describe only their links.
constexpr double assumed_peak_flops = 989e12;
constexpr Rate assumed_memory_bandwidth = gigabytes_per_second(3350);

/// Ways in which a node's cost is not what the user may expect.
enum class Doubt : std::uint8_t {
  free_compute,
  recorded_for_roofline,
  cpu_roofline,
  assumed_peak,
  other_types_peak,
  assumed_bandwidth,
  replayed_unsized,
  simulated_unrecorded,
  replayed_memory,
  count,
};

struct DoubtTally {
  std::int64_t nodes = 0;
  const Node* first = nullptr;
  const Node* last = nullptr;
};

using DoubtTallies = std::array<DoubtTally, static_cast<std::size_t>(Doubt::count)>;

struct PricedProgram {
  std::shared_ptr<const std::vector<Time>> costs;
  DoubtTallies doubts;
  bool replays = false;
};

std::string place_of_node(const RankTrace& trace, const Node& node) {
  return fmt::format("{}{}node {}{}", trace.source, trace.source.empty() ? "" : ": ", node.id,
                     node.name.empty() ? "" : " " + quote(node.name));
}

/// Gives each node of one rank its cost.
class Pricer {
 public:
  Pricer(const RankTrace& trace, const CostOptions& options) : trace_(trace), options_(options) {}

  PricedProgram price() {
    const std::vector<Node>& nodes = trace_.program->nodes;
    std::vector<Time> costs(nodes.size(), no_time);
    for (std::uint32_t i = 0; i < nodes.size(); ++i) {
      const Node& node = nodes[i];
      if (node.kind == NodeKind::compute) {
        costs[i] = compute_cost(node, trace_.recorded_of(i), trace_.flops_of(i));
        costs[i] = node.on_cpu ? scaled(costs[i], options_.host_scale) : costs[i];
      } else if (node.kind == NodeKind::memory_load || node.kind == NodeKind::memory_store) {
        costs[i] = memory_cost(node, trace_.recorded_of(i));
      } else if (node.kind != NodeKind::marker) {
        costs[i] = communication_cost(node, trace_.recorded_of(i));
      }
      if (costs[i] >= time_limit) {
        refuse(place_of_node(trace_, node), "it takes longer than the limit of 26 days",
               "check the units of its time, FLOPs and bytes, and the GPU's figures");
      }
    }
    priced_.costs = std::make_shared<const std::vector<Time>>(std::move(costs));
    return priced_;
  }

 private:
  void doubt(Doubt kind, const Node& node) {
    DoubtTally& tally = priced_.doubts[static_cast<std::size_t>(kind)];
    if (std::exchange(tally.last, &node) != &node) {
      tally.first = tally.nodes++ == 0 ? &node : tally.first;
    }
  }

  Time compute_cost(const Node& node, Time recorded, std::optional<double> flops) {
    const bool has_work = flops || node.gemm;
    if (recorded != no_time) {
      if (!options_.prefer_roofline || node.on_cpu) {
        return recorded;
      }
      if (!has_work) {
        doubt(Doubt::recorded_for_roofline, node);
        return recorded;
      }
    }
    if (node.kernels && node.on_cpu) {
      return options_.prefer_roofline ? Time() : issue_time(*node.kernels, options_.gpu);
    }
    if (node.kernels && !(options_.prefer_roofline && has_work)) {
      for (const Kernel& kernel : *node.kernels) {
        check_peak(node, kernel.gemm.input.number);
      }
      const GpuModel gpu = known_gpu(node, true, true);
      const auto [time, is_new] = kernel_times_.try_emplace(node.kernels.get());
      return is_new ? time->second = run_time(*node.kernels, gpu) : time->second;
    }
    if (!has_work && !node.bytes) {
      doubt(Doubt::free_compute, node);
      return {};
    }
    const Time time = roofline_cost(node, flops);
    if (node.on_cpu && time > Time()) {
      doubt(Doubt::cpu_roofline, node);
    }
    return time;
  }

  GpuModel known_gpu(const Node& node, bool needs_peak, bool needs_bandwidth) {
    GpuModel gpu = options_.gpu;
    if (gpu.peak_flops <= 0) {
      gpu.peak_flops = assumed_peak_flops;
      if (needs_peak) {
        doubt(Doubt::assumed_peak, node);
      }
    }
    if (gpu.memory_bandwidth == Rate()) {
      gpu.memory_bandwidth = assumed_memory_bandwidth;
      if (needs_bandwidth) {
        doubt(Doubt::assumed_bandwidth, node);
      }
    }
    return gpu;
  }

  /// Kernels of several types run at the mean peak that their FLOPs weigh out.
  double roofline_peak(const Node& node, const GpuModel& gpu) {
    if (node.gemm) {
      check_peak(node, node.gemm->input.number);
      return peak_for(gpu, node.gemm->input.number);
    }
    return node.kernels ? mean_peak(*node.kernels, gpu) : gpu.peak_flops;
  }

  void check_peak(const Node& node, NumberType type) {
    if (stated_peak(options_.gpu, type) <= 0 && bits_of(type) != 16) {
      doubt(Doubt::other_types_peak, node);
    }
  }

  Time roofline_cost(const Node& node, std::optional<double> flops) {
    auto bytes = static_cast<double>(node.bytes.value_or(Bytes()).count());
    if (node.gemm) {
      flops = flops.value_or(flops_of(*node.gemm));
      bytes = node.bytes ? bytes : bytes_of(*node.gemm);
    }
    const GpuModel gpu = known_gpu(node, flops > 0, bytes > 0);
    const double seconds = std::max(flops.value_or(0) / roofline_peak(node, gpu),
                                    bytes / static_cast<double>(gpu.memory_bandwidth.count()));
    return round_to_time(seconds * picoseconds_per_second);
  }

  Time communication_cost(const Node& node, Time recorded) {
    if (recorded == no_time) {
      // Such a receive ends with its send, whether that is replayed or not.
      if (options_.replay && node.kind != NodeKind::receive) {
        doubt(Doubt::simulated_unrecorded, node);
      }
      return no_time;
    }
    if (!options_.replay) {
      if (node.bytes) {
        return no_time;
      }
      doubt(Doubt::replayed_unsized, node);
    }
    priced_.replays = true;
    return scaled(recorded, options_.comm_scale);
  }

  Time memory_cost(const Node& node, Time recorded) {
    const bool can_simulate = options_.has_remote_memory && node.bytes;
    if (recorded == no_time && !can_simulate) {
      refuse(place_of_node(trace_, node),
             node.bytes ? "a memory node needs remote memory, and there is none"
                        : "a memory node has neither a size nor a time",
             node.bytes ? "pass --remote-memory with a memory-type other than NO_MEMORY_EXPANSION"
                        : "give it a tensor_size");
    }
    if (!can_simulate && !options_.replay) {
      doubt(Doubt::replayed_memory, node);
    }
    return can_simulate && !options_.replay ? no_time : recorded;
  }

  const RankTrace& trace_;
  const CostOptions& options_;
  PricedProgram priced_;
  /// The nodes of a generated step share a few lists of kernels.
  std::unordered_map<const std::vector<Kernel>*, Time> kernel_times_;
};

std::string doubt_text(Doubt doubt, const DoubtTally& tally) {
  const auto nodes = [&](std::string_view noun) {
    return fmt::format("{} (such as {})", counted(tally.nodes, noun),
                       place_of_node({}, *tally.first));
  };
  constexpr std::string_view set_figures =
      "set it in the cluster's gpu block, or with peak-perf and local-mem-bw in --system";
  switch (doubt) {
    case Doubt::free_compute:
      return "no time is charged for " + nodes("compute node") +
             " with no duration, FLOPs, bytes or matrix shape";
    case Doubt::recorded_for_roofline:
      return "the recorded duration is used in place of a roofline time for " +
             nodes("compute node") + " with no FLOPs or matrix shape";
    case Doubt::cpu_roofline:
      return "a cluster has no figures for its CPUs, so the GPU's give the roofline time of " +
             nodes("CPU node") + "; give such a node a duration";
    case Doubt::assumed_peak:
      return fmt::format(
          "the GPU's peak performance is not given, so {:.0f} TFLOP/s (an H100) is assumed for the "
          "roofline time of {}; {}",
          assumed_peak_flops / 1e12, nodes("compute node"), set_figures);
    case Doubt::other_types_peak:
      return "the GPU has no peak for the number type of " + nodes("compute node") +
             ", so the nearest type's is used; if the GPU computes in that type, set its peak in "
             "the cluster's gpu block, as in peak_flops_fp8";
    case Doubt::assumed_bandwidth:
      return fmt::format(
          "the GPU's memory bandwidth is not given, so {} (an H100) is assumed for the roofline "
          "time of {}; {}",
          format_rate(assumed_memory_bandwidth), nodes("compute node"), set_figures);
    case Doubt::replayed_unsized:
      return "the recorded time is used, whatever the cluster, for " + nodes("communication node") +
             " with no size";
    case Doubt::simulated_unrecorded:
      return "--replay simulates " + nodes("communication node") + " with no recorded time";
    default:
      return "the recorded time is used for " + nodes("memory node") +
             " with no size or no --remote-memory";
  }
}

}  // namespace

double flops_of(const Gemm& gemm) {
  const auto [m, n, k, batch] =
      std::tuple<double, double, double, double>(gemm.m, gemm.n, gemm.k, gemm.batch);
  return 2 * m * n * k * batch;
}

double bytes_of(const Gemm& gemm) {
  const auto [m, n, k, batch] =
      std::tuple<double, double, double, double>(gemm.m, gemm.n, gemm.k, gemm.batch);
  return batch * ((m + n) * k * gemm.input.bytes() + m * n * gemm.output.bytes());
}

double jitter_factor(const Jitter& jitter, Rank rank, std::uint64_t node_id) {
  return to_seconds(gpu_compute_time(Time(picoseconds_per_second), 1, jitter, rank, node_id));
}

RankProgram rank_program_of(const Workload& workload, Rank rank,
                            std::shared_ptr<const std::vector<Time>> costs, double compute_scale) {
  const RankTrace& trace = workload.ranks[rank.index()];
  return {.rank = rank,
          .program = trace.program,
          .groups = trace.groups,
          .peers = trace.peers,
          .costs = std::move(costs),
          .compute_scale = compute_scale,
          .jitter = workload.jitter,
          .start = trace.start};
}

std::vector<RankProgram> make_rank_programs(const Workload& workload, const Cluster& cluster,
                                            const CostOptions& options, Warnings& warnings) {
  std::map<std::array<const void*, 3>, PricedProgram> priced_programs;
  DoubtTallies doubts;
  bool replays = false;
  std::vector<RankProgram> rank_programs;
  rank_programs.reserve(workload.ranks.size());
  for (const RankTrace& trace : workload.ranks) {
    PricedProgram& priced =
        priced_programs[{trace.program.get(), trace.recorded.get(), trace.flops.get()}];
    if (!priced.costs) {
      priced = Pricer(trace, options).price();
    }
    replays = replays || priced.replays;
    for (std::size_t i = 0; i < doubts.size(); ++i) {
      doubts[i].first = doubts[i].nodes == 0 ? priced.doubts[i].first : doubts[i].first;
      doubts[i].nodes += priced.doubts[i].nodes;
    }
    const Rank rank(rank_programs.size());
    const GpuId gpu = cluster.gpu_of(rank);
    rank_programs.push_back(rank_program_of(workload, rank, priced.costs,
                                            options.compute_scale / cluster.gpu(gpu).speed));
    if (cluster.changes && cluster.changes->speeds.contains(gpu)) {
      rank_programs.back().speeds = cluster.changes->speeds.at(gpu);
    }
  }
  for (std::size_t i = 0; i < doubts.size(); ++i) {
    if (doubts[i].nodes > 0) {
      warnings.add(doubt_text(static_cast<Doubt>(i), doubts[i]));
    }
  }
  if (options.comm_scale != 1 && !replays) {
    warnings.add("--comm-scale has no effect, since it scales only replayed times; see --replay");
  }
  return rank_programs;
}

}  // namespace rankcast
