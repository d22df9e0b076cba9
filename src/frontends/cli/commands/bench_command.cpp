#include <algorithm>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/bench.h"
#include "rankcast/reports.h"

namespace rankcast::cli {
namespace {

int bench_collective(const Arguments& arguments) {
  ResultOutput output(arguments);
  ReportOutput report(arguments);
  ProgressLine progress;
  BenchOptions options;
  read_flags(arguments, options_of(options, arguments.text("COLLECTIVE")));
  show_progress(options, progress);
  if (options.max_bytes && !arguments.has("-b")) {
    options.min_bytes = std::min(options.min_bytes, *options.max_bytes);
  }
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
  };
  return {
      .name = "bench",
      .summary = "Time one collective over a range of sizes, as nccl-tests does",
      .details =
          "Several plans and algorithms are shown side by side, with the winner at each size.",
      .parameters = own + flags_of<BenchOptions>() + std::vector{json_option(), report_option()},
      .examples = {{"rankcast bench all_reduce --cluster dgx-h100:nodes=4 -b 1M -e 1G",
                    "Time the default algorithm on 32 GPUs."},
                   {"rankcast bench all_gather --cluster ring:8 -b 1K -e 1G -f 4 --plan mine.xml "
                    "--algorithm ring",
                    "Find the sizes at which your plan beats a ring."}},
      .action = bench_collective,
  };
}

}  // namespace rankcast::cli
