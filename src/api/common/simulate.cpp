#include "api/common/simulate.h"

#include "api/common/free_network.h"
#include "api/common/run_size.h"
#include "api/common/scenario.h"
#include "engine/contract/packet_record.h"
#include "results/analysis/accounting.h"
#include "results/analysis/breakdown.h"
#include "results/analysis/fan_out.h"
#include "results/output_sinks.h"

namespace rankcast {
namespace {

void fill_rank_results(RunResult& result, const Accounting& accounting) {
  result.finish_ns = to_nanoseconds(accounting.finish());
  result.ranks.reserve(accounting.rank_count());
  for (std::uint32_t rank = 0; rank < accounting.rank_count(); ++rank) {
    result.ranks.push_back(rank_result_of(rank, accounting.of(Rank(rank))));
    if (result.ranks[rank].finish_ns > result.ranks[result.slowest_rank].finish_ns) {
      result.slowest_rank = rank;
    }
  }
}

void note_packet_work(const PacketRecord& record, RunResult& result, Warnings& warnings) {
  result.counters["packet_batches"] = record.batches;
  result.counters["packets_in_trains"] = record.packets_in_trains;
  result.counters["reused_packet_episodes"] = record.reused_episodes;
  if (record.has_fabric_flows) {
    warnings.add(
        "a plan multicasts or reduces in a network switch, which packets cannot do; those "
        "transfers were timed as flows, and did not share their links with packets");
  }
}

}  // namespace

RankResult rank_result_of(std::uint32_t rank, const RankAccount& account) {
  return {.rank = rank,
          .finish_ns = to_nanoseconds(account.finish),
          .compute_ns = to_nanoseconds(account.compute),
          .exposed_comm_ns = to_nanoseconds(account.exposed_comm),
          .other_ns = to_nanoseconds(account.other),
          .waiting_ns = to_nanoseconds(account.waiting),
          .hidden_comm_ns = to_nanoseconds(account.hidden_comm)};
}

void list_plans(RunResult& result, std::span<const collectives::PlanUse> uses,
                std::span<const collectives::UnusedPlan> unused_plans) {
  for (const collectives::PlanUse& use : uses) {
    result.plans.push_back({.name = use.name,
                            .source = use.source,
                            .collective = std::string(name_of(use.collective)),
                            .ranks = use.members,
                            .least_bytes = use.least_bytes.count(),
                            .most_bytes = use.most_bytes.count(),
                            .calls = use.calls});
  }
  for (const collectives::UnusedPlan& unused : unused_plans) {
    result.unused_plans.push_back({unused.name, unused.source, unused.reason});
  }
}

RunResult simulate(const Simulation& simulation, const RunOptions& options, Warnings& warnings,
                   const RunExtras& extras) {
  RunResult result{.workload = simulation.workload.name,
                   .cluster = simulation.cluster.name,
                   .gpus = static_cast<std::uint32_t>(simulation.cluster.gpus.size()),
                   .network_model = std::string(name_of(simulation.rules.network)),
                   .engine = simulation.engine.is_reference ? "reference" : "fast"};
  check_run_size(simulation, options);

  FreeNetworkRun free_network(simulation, options);
  const RunView view{simulation.cluster, simulation.workload.groups, simulation.rank_programs,
                     simulation.workload.ranks.size(), extras.jobs};
  PacketRecord own_record;
  PacketRecord& packets = extras.packet_record != nullptr ? *extras.packet_record : own_record;
  const bool has_packets = simulation.rules.network == NetworkModel::packet;
  OutputSinks sinks(view, options, !simulation.engine.is_reference, warnings,
                    has_packets ? &packets : nullptr);
  Accounting accounting(view.ranks);
  Breakdown breakdown(view);
  FanOut observers;
  observers.add(accounting);
  observers.add(breakdown);
  sinks.add_observers(observers);
  if (extras.observer != nullptr) {
    observers.add(*extras.observer);
  }
  result.counters = execute(simulation, options, observers);
  if (has_packets) {
    note_packet_work(packets, result, warnings);
  }

  fill_rank_results(result, accounting);
  result.analysis = sinks.analyse();
  result.analysis.breakdown = breakdown.parts();
  if (const auto free = free_network.finish()) {
    result.analysis.free_network_ns = to_nanoseconds(*free);
  }
  if (extras.complete) {
    extras.complete(result);
  }
  result.report_html = sinks.write(result, accounting);
  result.warnings = warnings.messages();
  return result;
}

}  // namespace rankcast
