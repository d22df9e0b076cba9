#include "rankcast/astra.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "api/common/inputs.h"
#include "api/common/scenario.h"
#include "api/common/simulate.h"
#include "base/io/file_guard.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "cluster/load/load_cluster.h"
#include "compat/astra/apply_system.h"
#include "compat/astra/flaw_watcher.h"
#include "compat/astra/formats/remote_memory.h"
#include "compat/astra/memory_tracker.h"
#include "compat/astra/node_costs.h"
#include "compat/astra/ns3/configuration.h"
#include "compat/astra/ns3/output_files.h"
#include "compat/astra/output.h"
#include "compat/astra/planner.h"
#include "compat/astra/protocol.h"
#include "compat/astra/rounding.h"
#include "compat/astra/statistics.h"
#include "plan/formats/chakra/reader.h"
#include "results/analysis/fan_out.h"

namespace rankcast {
namespace {

void check_astra_options(const AstraOptions& options, Warnings& warnings) {
  if (options.system.empty() || options.cluster.spec().empty()) {
    refuse("", "ASTRA-sim's rules need its system file and its network file",
           "give the paths of system.json and network.yml");
  }
  if (!options.algorithm.empty() || !options.compute.empty() || options.replay ||
      !options.network_model.empty()) {
    refuse("", "algorithm, compute, replay and network_model cannot be set under ASTRA-sim's rules",
           "choose them in the system file and with congestion_aware, or use run");
  }
  if (options.congestion_aware && !options.logical_topology.empty()) {
    refuse("--congestion-aware",
           "this chooses an analytical back end, and --logical-topology-configuration chooses ns-3",
           "leave one of them out");
  }
  if (options.queues_per_dimension < 1) {
    refuse("--num-queues-per-dim", "0 is out of range", "give 1 or more");
  }
  if (!(options.injection_scale >= 0 && options.injection_scale <= 1e6)) {
    refuse("--injection-scale", fmt::format("{} is out of range", options.injection_scale),
           "give a factor from 0 to 1000000");
  }
  if (options.compute_scale != 1) {
    warnings.add("--compute-scale has no effect, here as in ASTRA-sim; `rankcast run` applies it");
  }
  if (options.comm_scale != 1) {
    warnings.add("--comm-scale has no effect, here as in ASTRA-sim");
  }
}

astra::System checked_system(const AstraOptions& options, Warnings& warnings) {
  check_astra_options(options, warnings);
  astra::System system = astra::read_system(options.system, warnings);
  if (options.injection_scale != 1 && !system.endpoint_delay_ns) {
    warnings.add(fmt::format("--injection-scale has no effect, since {} has no endpoint-delay",
                             system.path));
  }
  return system;
}

Cluster load_astra_network(const AstraOptions& options, std::uint32_t ranks, Warnings& warnings) {
  const std::string& path = options.cluster.spec();
  Cluster cluster = load_cluster(
      {.spec = path, .ranks = ranks, .lowest_dimension_only = !options.congestion_aware}, warnings);
  if (!cluster.from_astra) {
    refuse(path, "this is not a network.yml of ASTRA-sim's analytical back ends",
           "give one, add --logical-topology-configuration for a configuration of ns-3, or "
           "simulate this cluster with `rankcast run --cluster`");
  }
  if (cluster.gpus.size() != ranks) {
    refuse(path,
           fmt::format("the network has {}, but the workload has {}",
                       counted(std::ssize(cluster.gpus), "NPU"), counted(ranks, "rank")),
           "make npus_count match, or use `rankcast run`, which can leave NPUs idle");
  }
  return cluster;
}

std::optional<astra::Ns3Network> load_ns3_network(const AstraOptions& options, std::uint32_t ranks,
                                                  Warnings& warnings) {
  if (options.logical_topology.empty()) {
    return std::nullopt;
  }
  astra::Ns3Network network = astra::read_ns3_network(
      options.cluster.spec(), options.logical_topology, options.marking_seed, warnings);
  if (network.cluster.gpus.size() != ranks) {
    refuse(options.logical_topology,
           fmt::format("the dimensions multiply to {}, but the workload has {}",
                       network.cluster.gpus.size(), counted(ranks, "rank")),
           "make the two equal");
  }
  return network;
}

NetworkModel back_end_of(const AstraOptions& options) {
  if (!options.logical_topology.empty()) {
    return NetworkModel::packet;
  }
  return options.congestion_aware ? NetworkModel::store_forward : NetworkModel::ideal;
}

Rules astra_rules(const AstraOptions& options, std::uint32_t ranks) {
  return {.network = back_end_of(options),
          .remote_memory = options.remote_memory.empty()
                               ? RemoteMemory{}
                               : astra::read_remote_memory(options.remote_memory, ranks),
          .one_communication_slot = true,
          .rendezvous = false,
          .whole_nanoseconds = true,
          .receive_handshake = options.rendezvous_protocol ? astra::handshake_bytes : Bytes(),
          .skips_steady_states = options.skip_steady_states};
}

std::string flawless_command(const std::string& workload, const AstraOptions& options,
                             const std::optional<astra::Ns3Network>& ns3, bool has_remote_memory) {
  const std::string cluster = ns3 ? fmt::format("{}:dimensions={} --network-model packet",
                                                ns3->topology, options.logical_topology)
                                  : options.cluster.spec();
  return fmt::format("rankcast run {} --cluster {} --system {}{}", workload, cluster,
                     options.system,
                     has_remote_memory ? " --remote-memory " + options.remote_memory : "");
}

std::vector<RankProgram> astra_rank_programs(const Workload& workload, astra::NodeCoster& coster) {
  std::vector<RankProgram> rank_programs;
  rank_programs.reserve(workload.ranks.size());
  for (std::uint32_t rank = 0; rank < workload.ranks.size(); ++rank) {
    rank_programs.push_back(
        rank_program_of(workload, Rank(rank), coster.costs_of(workload, Rank(rank)).times, 1));
    rank_programs.back().jitter = {};  // It is in the costs.
  }
  return rank_programs;
}

AstraRank astra_rank(const astra::Statistics& statistics, Rank rank,
                     const astra::Utilization& utilization) {
  const auto cycles = [&](astra::Activity activity) -> std::optional<std::int64_t> {
    const std::optional<Time> time = statistics.time_of(rank, activity);
    return time ? std::optional(astra::cycles_of(*time)) : std::nullopt;
  };
  const std::int64_t finish = astra::cycles_of(statistics.finish(rank));
  return {.finish_ns = finish,
          .exposed_comm_ns = finish - cycles(astra::Activity::gpu).value_or(0),
          .gpu_ns = cycles(astra::Activity::gpu),
          .comm_ns = cycles(astra::Activity::communication),
          .cpu_ns = cycles(astra::Activity::cpu),
          .remote_memory_ns = cycles(astra::Activity::remote_memory),
          .overlap_ns = astra::cycles_of(statistics.overlap(rank)),
          .compute_bound = utilization.compute_bound,
          .compute_utilization = utilization.compute,
          .memory_utilization = utilization.memory,
          .operation_intensity = utilization.operations_per_byte};
}

/// One run under ASTRA-sim's rules.
class AstraRun {
 public:
  /// `workload_words` name the workload in a command line.
  AstraRun(const WorkloadHandle& workload, const std::string& workload_words, astra::System system,
           const AstraOptions& options, Warnings& warnings)
      : workload_(*workload.shared()),
        options_(options),
        warnings_(warnings),
        system_(std::move(system)),
        ns3_(load_ns3_network(options, workload.ranks(), warnings)),
        cluster_(ns3_ ? ns3_->cluster : load_astra_network(options, workload.ranks(), warnings)),
        rules_(astra_rules(options, workload.ranks())),
        network_{cluster_.dimensions, options.queues_per_dimension, options.injection_scale,
                 rules_.network != NetworkModel::ideal, options.rendezvous_protocol},
        flaws_(flawless_command(workload_words, options, ns3_, has_remote_memory()), warnings),
        coster_(system_, has_remote_memory(), flaws_, warnings),
        statistics_(workload.ranks()),
        memory_(system_.track_memory ? workload.ranks() : 0) {
    add_all(warnings, workload.warnings());
    astra::apply_figures(system_, cluster_);
  }

  AstraResult run() {
    const std::string stamp = astra::time_stamp();
    const std::string opening = astra::opening_lines(stamp, system_, network_);
    astra::FlawWatcher watcher(cluster_, workload_, rules_.network, flaws_);
    FanOut observers;
    observers.add(statistics_);
    observers.add(watcher);
    if (system_.track_memory) {
      observers.add(memory_);
    }
    std::optional<astra::Log> log;
    if (!options_.logging_folder.empty()) {
      log.emplace(options_.logging_folder, stamp).write(opening);
      if (system_.trace) {
        observers.add(*log);
      }
    }

    std::optional<astra::Ns3Files> ns3_files;
    if (ns3_) {
      ns3_files.emplace(*ns3_, packets_);
      astra::add_ns3_flaws(*ns3_, flaws_);
    }

    AstraResult result{simulate_with(observers)};
    result.statistics = rank_statistics();
    if (memory_.has_tensors()) {
      report_memory(result.statistics);
    }
    result.output = astra::closing_lines(astra::time_stamp(), result.statistics, system_.roofline);
    if (log) {
      log->write(result.output);
      log->commit();
    }
    if (ns3_files) {
      ns3_files->commit();
    }
    result.output.insert(0, ns3_files ? opening + ns3_files->opening_line() : opening);
    return result;
  }

 private:
  [[nodiscard]] bool has_remote_memory() const {
    return rules_.remote_memory.sharing != RemoteMemory::Sharing::absent;
  }

  RunResult simulate_with(Observer& observer) {
    const std::vector<RankProgram> rank_programs = astra_rank_programs(workload_, coster_);
    astra::AstraPlanner planner(system_, cluster_, planner_options(), flaws_, warnings_);
    const auto complete = [&](RunResult& result) {
      if (system_.track_memory && !memory_.has_tensors()) {
        warnings_.add(
            "track-local-mem finds no node with the attribute inputs or outputs, so no "
            "peak memory is reported");
      }
      if (const auto& packets = result.analysis.packets; packets && packets->drops > 0) {
        warnings_.add(
            fmt::format("{} dropped; ns-3 has no retransmission timer, which fired {} here",
                        counted(static_cast<std::int64_t>(packets->drops), "packet"),
                        counted(static_cast<std::int64_t>(packets->timeouts), "time")));
      }
      list_plans(result, planner.uses(), planner.unused_plans());
      for (const SkippedPlan& plan : result.unused_plans) {
        warnings_.add(fmt::format("the plan {} never ran: {}", plan.source, plan.reason));
      }
    };
    try {
      return simulate({workload_, cluster_, rank_programs, rules_, planner,
                       choose_engine(options_, rules_.network)},
                      options_, warnings_,
                      {.observer = &observer, .packet_record = &packets_, .complete = complete});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::wrong_input || !planner.queues_can_deadlock()) {
        throw;
      }
      report_wrong(
          "", std::string(error.cause()),
          "if a plan hangs, ranks took chunks from ASTRA-sim's queues in different orders: "
          "set preferred-dataset-splits to 1, or use `rankcast run`. Otherwise order the "
          "nodes so that all ranks can reach them in the same order");
    }
  }

  astra::PlannerOptions planner_options() {
    astra::PlannerOptions planner{.network = network_,
                                  .read_custom_plan = chakra_plan::read_recorded_plan};
    add_user_plans(options_, planner.selection, warnings_);
    planner.selection.algorithm_of = astra::algorithms_of(system_);
    return planner;
  }

  std::vector<AstraRank> rank_statistics() {
    std::vector<AstraRank> ranks;
    ranks.reserve(workload_.ranks.size());
    for (std::uint32_t index = 0; index < workload_.ranks.size(); ++index) {
      const Rank rank(index);
      ranks.push_back(astra_rank(statistics_, rank, coster_.costs_of(workload_, rank).utilization));
    }
    return ranks;
  }

  void report_memory(std::vector<AstraRank>& ranks) const {
    OutputFiles files;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank].peak_memory_bytes = memory_.peak(Rank(rank)).count();
      files.add(fmt::format("{}.{}.json", system_.memory_trace_prefix, rank),
                memory_.trace(Rank(rank), statistics_.finish(Rank(rank))));
    }
    files.commit();
  }

  const Workload& workload_;
  const AstraOptions& options_;
  Warnings& warnings_;
  astra::System system_;
  std::optional<astra::Ns3Network> ns3_;
  Cluster cluster_;
  Rules rules_;
  astra::NetworkOptions network_;
  astra::Flaws flaws_;
  astra::NodeCoster coster_;
  astra::Statistics statistics_;
  astra::MemoryTracker memory_;
  PacketRecord packets_;
};

}  // namespace

AstraResult run_astra(const WorkloadHandle& workload, const AstraOptions& options) {
  const FileGuard guard(workload.files());
  Warnings warnings;
  const WorkloadHandle written = workload.as_written();
  return AstraRun(written, workload.name(), checked_system(options, warnings), options, warnings)
      .run();
}

AstraResult run_astra(const std::string& workload, WorkloadOptions reading,
                      const AstraOptions& options) {
  const FileGuard guard;
  Warnings warnings;
  astra::System system = checked_system(options, warnings);
  reading.keep_attributes = system.track_memory;
  std::string words = workload + (reading.groups.empty() ? "" : " --groups " + reading.groups);
  words += reading.ranks ? fmt::format(" --ranks {}", *reading.ranks) : "";
  words += reading.time_unit.empty() ? "" : " --time-unit " + reading.time_unit;
  reading.as_written = true;
  const WorkloadHandle loaded(workload, reading);
  return AstraRun(loaded, words, std::move(system), options, warnings).run();
}

std::string summary(const AstraResult& result) { return result.output; }

}  // namespace rankcast
