#pragma once

#include <functional>
#include <span>

#include "api/common/execute.h"
#include "base/error.h"
#include "engine/contract/observer.h"
#include "plan/builtin/selector.h"
#include "rankcast/run.h"
#include "results/analysis/accounting.h"
#include "results/analysis/run_view.h"

namespace rankcast {

/// What a front end adds to a run.
struct RunExtras {
  Observer* observer = nullptr;
  /// For the packet model, with whatever else is to be read from it.
  PacketRecord* packet_record = nullptr;
  /// Completes the result once the engine has finished, before any file is written.
  std::function<void(RunResult&)> complete;
  std::span<const JobSpan> jobs;
};

RankResult rank_result_of(std::uint32_t rank, const RankAccount& account);

void list_plans(RunResult& result, std::span<const collectives::PlanUse> uses,
                std::span<const collectives::UnusedPlan> unused_plans);

/// Executes a simulation and accounts for its time. Of the options it reads only those that say
/// how to run and what to write, since the others have already shaped the simulation.
RunResult simulate(const Simulation& simulation, const RunOptions& options, Warnings& warnings,
                   const RunExtras& extras = {});

}  // namespace rankcast
