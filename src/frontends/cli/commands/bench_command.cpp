#include <algorithm>
#include <limits>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/input_flags.h"
#include "frontends/cli/output_flags.h"
#include "rankcast/bench.h"
#include "rankcast/reports.h"

namespace rankcast::cli {
namespace {

int bench_collective(const Arguments& arguments) {
  constexpr std::int64_t any = std::numeric_limits<std::int32_t>::max();
  ResultOutput output(arguments);
  ReportOutput report(arguments);
  ProgressLine progress;
  BenchOptions options;
  read_simulation_flags(arguments, options, arguments.text("COLLECTIVE"));
  show_progress(options, progress);
  options.ranks = arguments.integer("--ranks", 1, any);
  options.algorithms = arguments.all("--algorithm");
  if (const auto last = arguments.size("-e")) {
    options.max_bytes = last->count();
    options.min_bytes = std::min(options.min_bytes, last->count());
  }
  options.min_bytes = arguments.size("-b").value_or(Bytes(options.min_bytes)).count();
  options.step_factor = arguments.number("-f", 1, any).value_or(options.step_factor);
  options.root = arguments.integer("--root", 0, any).value_or(0);
  const BenchResult result = bench(arguments.text("COLLECTIVE"), options);
  progress.erase();
  report.deliver(result);
  output.deliver(result);
  return 0;
}

}  // namespace

Command bench_command() {
  const std::vector<Parameter> own{
      positional("COLLECTIVE",
                 "all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce, gather, "
                 "scatter or sendrecv."),
      option("-b,--minbytes", "SIZE", "The first size of the whole buffer: 8, 64K, 1G (32M)."),
      option("-e,--maxbytes", "SIZE", "The last size. The default is the first."),
      option("-f,--stepfactor", "X", "Each size is this many times the one before (2)."),
      option("--ranks", "N", "The default is a plan's own count, or else every GPU."),
      option("--root", "RANK", "Of a broadcast, reduce, gather or scatter (0)."),
      option("--algorithm", "NAME",
             "A built-in algorithm to time: ring, tree, direct, ..., or auto for the default.")
          .repeated(),
  };
  return {
      .name = "bench",
      .summary = "Time one collective over a range of sizes, as nccl-tests does",
      .details =
          "Several plans and algorithms are shown side by side, with the winner at each size.",
      .parameters = own + simulation_flags() + std::vector{json_option(), report_option()},
      .examples = {{"rankcast bench all_reduce --cluster dgx-h100:nodes=4 -b 1M -e 1G",
                    "Time the default algorithm on 32 GPUs."},
                   {"rankcast bench all_gather --cluster ring:8 -b 1K -e 1G -f 4 --plan mine.xml "
                    "--algorithm ring",
                    "Find the sizes at which your plan beats a ring."}},
      .action = bench_collective,
  };
}

}  // namespace rankcast::cli
