#include "api/common/effort.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.h"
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

struct Effort {
  double nodes = 0;
  double messages = 0;
  double pairs = 0;  ///< Of the widest all-to-all.
};

/// The simulated collectives of one program on one of its group slots.
struct SlotCalls {
  double all = 0;
  double exchanges = 0;
};

std::vector<SlotCalls> calls_by_slot(const Job& job) {
  std::vector<SlotCalls> calls(job.groups.size());
  for (std::size_t i = 0; i < job.program->nodes.size(); ++i) {
    const Node& node = job.program->nodes[i];
    if (node.kind == NodeKind::collective && (*job.costs)[i] == no_time) {
      calls[node.slot].all += 1;
      calls[node.slot].exchanges += node.collective == Collective::alltoall ? 1 : 0;
    }
  }
  return calls;
}

/// Fast paths fold loops, but an all-to-all has a message of its own for each pair.
Effort estimate_effort(const Simulation& simulation, bool folds_loops) {
  Effort effort;
  std::map<const Program*, std::vector<SlotCalls>> programs;
  for (const Job& job : simulation.jobs) {
    effort.nodes += static_cast<double>(job.program->nodes.size());
    const auto [entry, is_new] = programs.try_emplace(job.program.get());
    if (is_new) {
      entry->second = calls_by_slot(job);
    }
    for (std::size_t slot = 0; slot < std::min(entry->second.size(), job.groups.size()); ++slot) {
      const SlotCalls& calls = entry->second[slot];
      if (calls.all == 0) {
        continue;
      }
      const auto members =
          static_cast<double>(simulation.workload.groups[job.groups[slot].index()].members.size());
      effort.messages += (folds_loops ? calls.exchanges : calls.all) * (members - 1);
      if (calls.exchanges > 0 && simulation.exchanges_by_pairs) {
        effort.pairs = std::max(effort.pairs, members * (members - 1));
      }
    }
  }
  return effort;
}

}  // namespace

void check_effort(const Simulation& simulation, const SimulationOptions& options) {
  const bool reference = uses_reference_engine(options);
  const Effort effort =
      estimate_effort(simulation, !reference && options.disabled_fast_paths.empty());
  const double needed = effort.nodes * least_bytes_per_node + effort.pairs * least_bytes_per_pair;
  const Bytes memory(std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  const std::string size =
      fmt::format("{} and about {}", counted(static_cast<std::int64_t>(effort.nodes), "node"),
                  counted(static_cast<std::int64_t>(std::min(effort.messages, 1e18)), "message"));
  if (needed > static_cast<double>(memory.count())) {
    refuse(simulation.workload.name,
           fmt::format("simulating {} needs at least {} of memory, and this machine has {}", size,
                       format_size(Bytes(static_cast<std::int64_t>(needed))), format_size(memory)),
           effort.pairs > effort.nodes
               ? "use smaller all-to-all groups, or --algorithm hierarchical"
               : "use fewer ranks or fewer steps");
  }
  if (options.notice &&
      (effort.pairs > long_exchange ||
       effort.nodes + effort.messages > (reference ? long_reference_run : long_fast_run))) {
    options.notice(fmt::format("this run has {}, and may take from many minutes to hours{}", size,
                               reference ? " on the reference engine" : ""));
  }
}

}  // namespace rankcast
