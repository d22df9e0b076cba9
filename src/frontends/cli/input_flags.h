#pragma once

#include <vector>

#include "frontends/cli/command.h"
#include "frontends/cli/console.h"
#include "rankcast/run.h"

// Flags that several commands share. Each list has a function that reads it.

namespace rankcast::cli {

Parameter cluster_option();

/// WORKLOAD, --groups, --ranks and --time-unit.
std::vector<Parameter> workload_flags();
WorkloadOptions workload_options(const Arguments& arguments);

/// --cluster, --system, --plan, --network-model and the choice of engine.
std::vector<Parameter> simulation_flags();
/// `collective` is what a plan does if its file does not say.
void read_simulation_flags(const Arguments& arguments, SimulationOptions& options,
                           const std::string& collective = "");

/// simulation_flags, and the other input flags of `run`.
std::vector<Parameter> run_flags();
RunOptions run_options(const Arguments& arguments);

/// The line must outlive the options.
void show_progress(SimulationOptions& options, ProgressLine& line);

}  // namespace rankcast::cli
