#include "rankcast/exec.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "api/common/inputs.h"
#include "api/common/scenario.h"
#include "api/common/simulate.h"
#include "base/io/file_guard.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "compat/nccl/server/call_planner.h"
#include "compat/nccl/server/server.h"
#include "rankcast/plans.h"
#include "results/output_sinks.h"
#include "workload/load/loader.h"

namespace rankcast {
namespace {

live::Environment environment_for(const ExecOptions& options) {
  const std::string folder = options.stand_ins.empty() ? stand_in_folder() : options.stand_ins;
  // An inherited CUDA_VISIBLE_DEVICES speaks of real GPUs.
  live::Environment environment{{"CUDA_VISIBLE_DEVICES", ""}};
  live::put_first(environment, "LD_LIBRARY_PATH", folder);
  if (options.virtual_clock) {
    // By its name alone, since LD_PRELOAD cannot hold a path with a space.
    live::put_first(environment, "LD_PRELOAD", "librankcast_clock.so");
  }
  return environment;
}

collectives::SelectorOptions with_settings(collectives::SelectorOptions selection,
                                           const live::LibrarySettings& settings,
                                           Warnings& warnings) {
  selection.library_algorithms = settings.algorithms;
  selection.library_protocols = settings.protocols;
  selection.library_nvls = settings.nvls;
  for (const std::string_view file : split(settings.plan_files, ':')) {
    if (!file.empty()) {
      const PlanHandle plan = load_plan(std::string(file));
      add_all(warnings, plan.warnings());
      selection.plans.push_back(plan.shared());
    }
  }
  return selection;
}

/// So that a bad path or flag is refused before the program runs.
void try_outputs(const ExecOptions& options, const Scenario& scenario, std::uint32_t gpus) {
  std::optional<OutputClaim> trace;
  if (!options.trace.empty()) {
    check_workload_output(options.trace);
    trace.emplace(options.trace);
  }
  Warnings repeated_later;
  const std::vector<Group> groups;
  const RunView view{*scenario.cluster, groups, {}, gpus};
  const OutputSinks unused(view, options, !scenario.engine.is_reference, repeated_later);
}

/// The whole trace is timed afresh, so the host's scheduling cannot show in the result.
RunResult forecast_calls(const Workload& workload, const Scenario& scenario,
                         const collectives::SelectorOptions& selection, const ExecOptions& options,
                         Warnings& warnings) {
  const Cluster& cluster = *scenario.cluster;
  Warnings about_order_messages;
  const std::vector<RankProgram> rank_programs =
      make_rank_programs(workload, cluster, {.gpu = scenario.costs.gpu}, about_order_messages);
  live::CallPlanner planner(cluster, selection, warnings);
  planner.of_collectives().find_communicators_of_sends(workload);
  const auto complete = [&](RunResult& result) {
    list_plans(result, planner.uses(), planner.unused_plans());
    if (!options.trace.empty() && planner.replay_may_differ()) {
      warnings.add(
          "the trace holds grouped sends as collectives, so `rankcast run` may choose a plan for "
          "them and give another time; here they go straight to their peers");
    }
  };
  return simulate({workload, cluster, rank_programs, scenario.rules, planner, scenario.engine},
                  options, warnings, {.complete = complete});
}

/// A failure becomes a warning, since the program's run may have been long.
bool save_trace(const Workload& workload, const std::string& path, Warnings& warnings) {
  try {
    write_workload(workload, path);
    return true;
  } catch (const Error& error) {
    const bool shares_folder = error.cause().starts_with(folder_of(path) + "comm_group.json: ");
    warnings.add(fmt::format("the trace was not saved: {}; {}", error.cause(),
                             shares_folder || error.remedy().empty()
                                 ? "give --trace a folder of its own, or a name that ends in .json"
                                 : error.remedy()));
    return false;
  }
}

}  // namespace

std::string stand_in_folder() {
  std::array<char, PATH_MAX> path{};
  const std::string program = realpath("/proc/self/exe", path.data()) != nullptr ? path.data() : "";
  const std::string bin = program.substr(0, program.rfind('/'));
  std::string folder = folder_of(bin) + "lib/rankcast";
  if (!path_exists(folder + "/libnccl.so.2")) {
    refuse(folder, "the stand-ins for NCCL and CUDA are not there",
           "build or install all of Rankcast, and keep bin/ and lib/ side by side");
  }
  return folder;
}

ExecResult exec(const std::vector<std::string>& command, const ExecOptions& options) {
  if (command.empty()) {
    refuse("exec", "there is no program to run", "name it after --");
  }
  const FileGuard guard;
  std::ranges::for_each(command, note_input);
  Warnings warnings;
  const std::uint32_t ranks = read_options_of({.ranks = options.ranks}).ranks.value_or(0);
  const Scenario scenario = prepare_run(options, ranks, warnings);
  const Cluster& cluster = *scenario.cluster;
  const auto gpus = ranks != 0 ? ranks : static_cast<std::uint32_t>(cluster.gpus.size());
  try_outputs(options, scenario, gpus);

  collectives::SelectorOptions selection = scenario.selection;
  const auto select = [&](const live::LibrarySettings& settings) {
    if (!cluster.library && !(settings.algorithms + settings.protocols).empty()) {
      warnings.add("NCCL_ALGO and NCCL_PROTO change no time on a cluster without a model of NCCL");
    }
    selection = with_settings(scenario.selection, settings, warnings);
    return selection;
  };
  live::Ending ending = live::serve(
      {{command, environment_for(options),
        options.output_to_stderr ? STDERR_FILENO : STDOUT_FILENO},
       options.timeout_seconds,
       ranks},
      {cluster, scenario.rules, gpus, !options.no_data, select, options.notice}, warnings);
  if (!ending.trace) {
    return {ending.status, std::nullopt};
  }
  Workload& workload = *ending.trace;
  workload.name = command.front();
  if (!ending.connected) {
    warnings.add(
        "the program never called the stand-ins. If it uses CUDA, link it with '-cudart shared' "
        "and with no RPATH to NVIDIA's libraries");
  } else if (std::ranges::all_of(workload.ranks, [](const RankTrace& rank) {
               return rank.program->nodes.empty();
             })) {
    warnings.add("no work reached a GPU, so there is nothing to forecast");
  }
  if (workload.groups.empty()) {
    selection = scenario.selection;  // Settings that were refused made no communicator.
  }
  constexpr int unusable_output = 2;
  const bool lost_trace = !options.trace.empty() && !save_trace(workload, options.trace, warnings);
  return {lost_trace ? unusable_output : 0,
          forecast_calls(workload, scenario, selection, options, warnings)};
}

}  // namespace rankcast
