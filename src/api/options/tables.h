#pragma once

#include <string>

#include "api/options/option.h"

// The options of each command. After changing a table that Python uses, run tools/write_keywords.

namespace rankcast {

struct AstraOptions;
struct BenchOptions;
struct BuiltinPlanOptions;
struct CalibrateOptions;
struct CaptureOptions;
struct ExecOptions;
struct OutputOptions;
struct PlanCheckOptions;
struct PlanOptions;
struct PlanWriteOptions;
struct RunOptions;
struct SearchOptions;
struct SimulationOptions;
struct SynthesisOptions;
struct TransformerOptions;

Options options_of(WorkloadOptions& options);
Options options_of(TransformerOptions& options);

Options options_of(RunOptions& options);
/// Those of `run` that do not concern its outputs.
Options input_options_of(RunOptions& options);
Options options_of(SearchOptions& options);
Options options_of(AstraOptions& options);
Options options_of(ExecOptions& options);
Options options_of(CaptureOptions& options);
/// `collective` is what a plan does if its file does not say.
Options options_of(BenchOptions& options, const std::string& collective = "");
Options options_of(CalibrateOptions& options);

Options options_of(PlanOptions& options);
Options options_of(BuiltinPlanOptions& options);
Options options_of(PlanCheckOptions& options);
Options options_of(PlanWriteOptions& options);
Options options_of(SynthesisOptions& options);

// Parts of several tables.
Option cluster_option(Option::Field cluster);
Options simulation_options(SimulationOptions& options, const std::string& collective = "");
Options output_options(OutputOptions& options);
/// Those of `run` that give days, cost and advice.
Options planning_options(RunOptions& options);

}  // namespace rankcast
