#include "api/common/run_size.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

// Lower bounds, so that nothing which could finish is refused.
constexpr double least_bytes_per_node = 1;
constexpr double least_bytes_per_pair = 200;
/// Nodes and messages that take about ten minutes.
constexpr double long_fast_run = 3e9;
constexpr double long_reference_run = 2e7;
/// Pairs in one all-to-all. They share links, so their cost grows faster than their number.
constexpr double long_exchange = 4e6;

struct RunSize {
  double nodes = 0;
  double messages = 0;
  double pairs = 0;  ///< Of the widest all-to-all that runs pair by pair.
};

/// The simulated collectives of one program on one of its group slots.
struct SlotCalls {
  double all = 0;
  double exchanges = 0;
};

std::vector<SlotCalls> calls_by_slot(const RankProgram& rank_program) {
  std::vector<SlotCalls> calls(rank_program.groups.size());
  for (std::size_t i = 0; i < rank_program.program->nodes.size(); ++i) {
    const Node& node = rank_program.program->nodes[i];
    if (node.kind == NodeKind::collective && (*rank_program.costs)[i] == no_time) {
      calls[node.slot].all += 1;
      calls[node.slot].exchanges += node.collective == Collective::alltoall ? 1 : 0;
    }
  }
  return calls;
}

/// Whether the engine is likely to time an all-to-all by one pair of each symmetric class.
bool folds_pairs(const Simulation& simulation) {
  const NetworkCapabilities network = simulation.rules.capabilities();
  return !simulation.engine.is_reference && simulation.engine.fast_paths.fold_pairs &&
         network.cuts_through && network.replayable && simulation.cluster.routing == Routing::spray;
}

/// Fast paths keep loops, but an all-to-all has a message of its own for each pair.
RunSize estimate_run_size(const Simulation& simulation, bool keeps_loops) {
  RunSize run_size;
  std::map<const Program*, std::vector<SlotCalls>> programs;
  for (const RankProgram& rank_program : simulation.rank_programs) {
    run_size.nodes += static_cast<double>(rank_program.program->nodes.size());
    const auto [entry, is_new] = programs.try_emplace(rank_program.program.get());
    if (is_new) {
      entry->second = calls_by_slot(rank_program);
    }
    for (std::size_t slot = 0; slot < std::min(entry->second.size(), rank_program.groups.size());
         ++slot) {
      const SlotCalls& calls = entry->second[slot];
      if (calls.all == 0) {
        continue;
      }
      const auto members = static_cast<double>(
          simulation.workload.groups[rank_program.groups[slot].index()].members.size());
      if (keeps_loops && simulation.exchanges_by_pairs && folds_pairs(simulation)) {
        continue;
      }
      run_size.messages += (keeps_loops ? calls.exchanges : calls.all) * (members - 1);
      if (calls.exchanges > 0 && simulation.exchanges_by_pairs && !folds_pairs(simulation)) {
        run_size.pairs = std::max(run_size.pairs, members * (members - 1));
      }
    }
  }
  return run_size;
}

}  // namespace

void check_run_size(const Simulation& simulation, const SimulationOptions& options) {
  const bool reference = simulation.engine.is_reference;
  const RunSize run_size =
      estimate_run_size(simulation, !reference && simulation.engine.fast_paths == FastPaths());
  const double needed =
      run_size.nodes * least_bytes_per_node + run_size.pairs * least_bytes_per_pair;
  const Bytes memory = machine_memory();
  const std::string size =
      fmt::format("{} and about {}", counted(static_cast<std::int64_t>(run_size.nodes), "node"),
                  counted(static_cast<std::int64_t>(std::min(run_size.messages, 1e18)), "message"));
  if (needed > static_cast<double>(memory.count())) {
    refuse(simulation.workload.name,
           fmt::format("simulating {} needs at least {} of memory, and this machine has {}", size,
                       format_size(Bytes(static_cast<std::int64_t>(needed))), format_size(memory)),
           run_size.pairs > run_size.nodes
               ? "use smaller all-to-all groups, or --algorithm hierarchical"
               : "use fewer ranks or fewer steps");
  }
  if (options.notice && (run_size.pairs > long_exchange ||
                         (reference ? run_size.nodes + run_size.messages > long_reference_run
                                    : run_size.messages > long_fast_run))) {
    options.notice(fmt::format("this run has {}, and may take from many minutes to hours{}", size,
                               reference ? " on the reference engine" : ""));
  }
}

void give_notice_if_long(const ExpectedWork& work, const SimulationOptions& options) {
  constexpr double long_seconds = 30;
  // Roughly, on one core of a server.
  const double by_events = work.event_nodes * 0.3e-6;
  const double by_sweeps = work.swept_nodes * 8e-9;
  const double by_transfers = work.contended_transfers * 0.4e-6;
  const double seconds = by_events + by_sweeps + by_transfers;
  if (!options.notice || seconds < long_seconds) {
    return;
  }
  const auto count = [](double number, std::string_view noun) {
    return counted(static_cast<std::int64_t>(std::min(number, 1e18)), noun);
  };
  const double minutes = std::ceil(seconds / 60);
  options.notice(fmt::format(
      "this run may take about {}, since it has {}",
      minutes < 120 ? count(minutes, "minute") : count(minutes / 60, "hour"),
      by_transfers > by_events + by_sweeps
          ? count(work.contended_transfers, "message") + " of collectives that share links"
          : count(work.event_nodes + work.swept_nodes, "node") + " that symmetry does not save"));
}

}  // namespace rankcast
