#include <fmt/core.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/transformer.h"
#include "rankcast/workloads.h"

namespace rankcast::cli {
namespace {

int generate_transformer(const Arguments& arguments) {
  const WorkloadHandle workload = transformer(read_flags<TransformerOptions>(arguments));
  const ConvertResult saved = save(workload, arguments.text("-o"));
  print_warnings(saved.warnings);
  if (arguments.text("-o") != "-") {
    print(fmt::format("{}Wrote      {}\n", transformer_summary(workload), saved.written));
  }
  return 0;
}

}  // namespace

Command gen_command() {
  const Command transformer{
      .name = "transformer",
      .summary = "Write one training step of a transformer as a workload",
      .details =
          "The step runs on tp x cp x dp x pp ranks. `run` times its kernels for the "
          "cluster's GPU, and reports tokens per second, FLOP utilisation and memory.",
      .parameters = flags_of<TransformerOptions>() +
                    std::vector{option("-o,--output", "FILE",
                                       "F.json for one file, or F.et for one for each rank.")
                                    .required()},
      .examples = {{"rankcast gen transformer --model llama3-70b --tp 8 --pp 4 --dp 8 "
                    "--global-batch 256 --sequence-parallel --distributed-optimizer -o step.json",
                    "Llama 3 70B on 256 GPUs."},
                   {"rankcast gen transformer --layers 24 --hidden 2048 --heads 16 --seq 2048 "
                    "--dp 8 --fsdp --micro-batch 4 -o step.json",
                    "A model of your own, with FSDP."}},
      .action = generate_transformer,
  };
  return {.name = "gen",
          .summary = "Generate a workload, with no GPU or profiler",
          .examples = {transformer.examples.front()},
          .subcommands = {transformer}};
}

}  // namespace rankcast::cli
