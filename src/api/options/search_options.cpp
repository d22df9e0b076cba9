#include <algorithm>

#include "api/options/tables.h"
#include "rankcast/run.h"
#include "rankcast/search.h"

namespace rankcast {
namespace {

/// Those of `gen transformer`, of which the searched ones can tell whether they were given.
Options step_options(SearchOptions& options) {
  Options table = options_of(options.step);
  const auto search_unless_given = [&](std::string_view flag, Option::Field field) {
    Option& option = *std::ranges::find(table, flag, &Option::flag);
    option.field = std::move(field);
    option.help = option.help.substr(0, std::min(option.help.find(" ("), option.help.size() - 1)) +
                  " (searched).";
  };
  search_unless_given("--tp", &options.tp);
  search_unless_given("--cp", &options.cp);
  search_unless_given("--pp", &options.pp);
  search_unless_given("--dp", &options.dp);
  search_unless_given("--ep", &options.ep);
  search_unless_given("--etp", &options.step.etp);
  search_unless_given("--interleave", &options.interleave);
  search_unless_given("--micro-batch", &options.micro_batch);
  search_unless_given("--sequence-parallel", &options.step.sequence_parallel.given);
  search_unless_given("--fsdp", &options.step.fsdp.given);
  search_unless_given("--distributed-optimizer", &options.step.distributed_optimizer.given);
  std::ranges::find(table, "--global-batch", &Option::flag)->help = "Sequences in the step.";
  std::ranges::find(table, "--recompute", &Option::flag)->help =
      "As for gen transformer (the least that makes a layout fit).";
  return table;
}

Options budget_options(BudgetOptions& options) {
  return {
      Option{"--tokens", "N", &options.tokens,
             "The tokens of the whole training run, such as 15T or 3e11, for its days."}
          .as(Option::Form::count)
          .from(1, 1e24),
      Option{"--price", "X", &options.price, "Of a GPU-hour, for the run's cost."}.from(0, 1e12),
      Option{"--failure-rate", "X", &options.failure_rate,
             "Failures that stop the job in a million GPU-hours, for the goodput."}
          .from(1e-6, 1e6),
      Option{"--checkpoint-seconds", "S", &options.checkpoint_seconds,
             "How long a checkpoint holds the job up."}
          .from(0, 1e6),
      Option{"--restart-seconds", "S", &options.restart_seconds,
             "From a failure until the job runs again (0)."}
          .from(0, 1e6),
  };
}

}  // namespace

Options planning_options(RunOptions& options) {
  return Options{
             {"--advise", "", &options.advise,
              "Simulate the changes that the step's breakdown suggests, and list those that help."},
             Option{"--step-tokens", "N", &options.step_tokens,
                    "The tokens of one step on all ranks, for a trace that does not state them."}
                 .from(1),
         } +
         budget_options(options);
}

Options options_of(SearchOptions& options) {
  Options simulation = simulation_options(options);
  std::erase_if(simulation, [](const Option& option) {
    return option.flag == "--cluster" || option.flag == "--system";
  });
  return Options{
             Option{"--gpus", "N", &options.gpus, "The GPUs that every layout uses."}.from(1),
             Option{"--cluster", "C", &options.clusters,
                    "A preset (dgx-h100), a shape or a file. Repeat it to compare clusters."}
                 .named("clusters"),
             Option{"--top", "K", &options.top, "Layouts to list for each cluster (5)."}.from(1),
             {"--breakdown", "", &options.breakdown,
              "Also split the step of each listed layout into its parts."},
             Option{"--report", "F.html", &options.report,
                    "Write a report that opens in a browser, offline."}
                 .as(Option::Form::output_file),
             Option{"--time-limit", "S", &options.time_limit,
                    "End after this many seconds, with the best layouts so far."}
                 .from(0, 1e9),
             {"--exhaustive", "", &options.exhaustive,
              "Simulate every layout that fits, which changes no row."},
         } +
         budget_options(options) + step_options(options) + simulation +
         Options{{"--algorithm", "NAME", &options.algorithm,
                  "The built-in algorithm of every collective that no plan fits."}};
}

}  // namespace rankcast
