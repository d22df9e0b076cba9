#include <algorithm>
#include <map>

#include "api/common/execute.h"
#include "api/common/inputs.h"
#include "api/common/scenario.h"
#include "api/run/recorded_gpu.h"
#include "api/workload/workload_summary.h"
#include "base/text.h"
#include "engine/contract/observer.h"
#include "rankcast/workloads.h"
#include "workload/costs/costs.h"
#include "workload/load/loader.h"
#include "workload/validate.h"

namespace rankcast {
namespace {

constexpr std::size_t most_problems = 50;

void add_problem(CheckResult& result, const Error& error) {
  if (result.problems.size() < most_problems &&
      std::ranges::count(result.problems, error.what(), &Problem::message) == 0) {
    result.problems.push_back({error.kind(), error.what()});
  }
}

/// Returns whether `step` found no problem.
template <typename Step>
bool attempt_step(CheckResult& result, const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    add_problem(result, error);
    return false;
  }
}

/// Runs the graphs with every node taking no time, which throws if ranks wait for each other.
void search_for_deadlock(const Workload& workload, const Scenario& scenario,
                         std::vector<RankProgram> rank_programs, Warnings& warnings) {
  constexpr std::int64_t most_nodes = 20'000'000;
  std::int64_t nodes = 0;
  std::map<const Program*, std::shared_ptr<const std::vector<Time>>> costs_of;
  for (RankProgram& rank_program : rank_programs) {
    auto& costs = costs_of[rank_program.program.get()];
    if (!costs) {
      std::vector<Time> times;
      for (const Node& node : rank_program.program->nodes) {
        // A receive with a time would not wait for its send.
        times.push_back(node.kind == NodeKind::receive ? no_time : Time());
      }
      costs = std::make_shared<const std::vector<Time>>(std::move(times));
    }
    rank_program.costs = costs;
    nodes += std::ssize(*costs);
  }
  if (nodes > most_nodes) {
    warnings.add("with more than " + counted(most_nodes, "node") +
                 ", the search for deadlocks is left to `run`");
    return;
  }
  collectives::Selector unused(*scenario.cluster, scenario.selection, warnings);
  Observer nobody;
  execute({workload, *scenario.cluster, rank_programs, scenario.rules, unused}, {}, nobody);
}

}  // namespace

CheckResult check(const std::string& path, const WorkloadOptions& input,
                  const RunOptions& options) {
  const ReadOptions read_options = read_options_of(input);
  CheckResult result{.workload = path};
  const auto add_problems = [&](const std::vector<Error>& errors) {
    std::ranges::for_each(errors, [&](const Error& error) { add_problem(result, error); });
  };
  Warnings warnings;
  Workload workload;
  if (attempt_step(result, [&] { workload = read_workload(path, read_options, warnings); })) {
    summarize_workload(workload, result);
    add_problems(find_problems(workload, warnings, most_problems));
  } else {
    attempt_step(result,
                 [&] { add_problems(find_file_problems(path, read_options, most_problems)); });
  }
  attempt_step(result, [&] {
    const Scenario scenario =
        prepare_run(on_recorded_gpu(options, workload), result.ranks, warnings);
    std::vector<RankProgram> rank_programs =
        make_rank_programs(workload, *scenario.cluster, scenario.costs, warnings);
    if (result.problems.empty()) {
      search_for_deadlock(workload, scenario, std::move(rank_programs), warnings);
    }
  });
  result.warnings = warnings.messages();
  return result;
}

}  // namespace rankcast
