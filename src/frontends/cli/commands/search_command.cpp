#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/search.h"

namespace rankcast::cli {
namespace {

int search_layouts(const Arguments& arguments) {
  ResultOutput output(arguments);
  ProgressLine progress;
  auto options = read_flags<SearchOptions>(arguments);
  show_progress(options, progress);
  const SearchResult result = search(options);
  progress.erase();
  output.deliver(result);
  return result.rows.empty() ? 1 : 0;
}

}  // namespace

Command search_command() {
  return {
      .name = "search",
      .summary = "Find the fastest ways to train a model on some GPUs",
      .details =
          "It needs a model, --gpus and --global-batch. It searches tensor, context, pipeline, "
          "expert and data parallelism, chunks, the micro-batch, sharding and recomputation. A "
          "flag of `gen transformer` fixes that choice. The exit status is 1 if nothing fits.",
      .parameters = flags_of<SearchOptions>() + std::vector{json_option()},
      .examples = {{"rankcast search --model llama3-70b --stack megatron --gpus 256 "
                    "--global-batch 512 --tokens 2T",
                    "Rank the layouts on 32 DGX H100 nodes, with the days to train."},
                   {"rankcast search --model llama3-8b --gpus 64 --global-batch 256 --pp 1 "
                    "--cluster dgx-h100 --cluster dgx-b200 --report layouts.html",
                    "Compare two machines, without a pipeline."}},
      .action = search_layouts,
  };
}

}  // namespace rankcast::cli
