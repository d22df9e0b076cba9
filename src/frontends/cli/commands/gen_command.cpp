#include <fmt/core.h>

#include <limits>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "rankcast/transformer.h"
#include "rankcast/workloads.h"

namespace rankcast::cli {
namespace {

TransformerOptions read_transformer_flags(const Arguments& arguments) {
  constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
  const auto count = [&](std::string_view name) { return arguments.integer(name, 1, any); };
  const std::optional<Bytes> bucket = arguments.size("--bucket-size");
  return {.model = arguments.text("--model"),
          .layers = count("--layers"),
          .hidden = count("--hidden"),
          .ffn = count("--ffn"),
          .heads = count("--heads"),
          .kv_heads = count("--kv-heads"),
          .vocab = count("--vocab"),
          .seq = count("--seq"),
          .gated = arguments.has("--gated"),
          .attention = arguments.text("--attention"),
          .experts = count("--experts"),
          .top_k = count("--top-k"),
          .expert_skew = arguments.number("--expert-skew", 0, 10).value_or(0),
          .tp = count("--tp").value_or(1),
          .cp = count("--cp").value_or(1),
          .pp = count("--pp").value_or(1),
          .dp = count("--dp").value_or(1),
          .ep = count("--ep").value_or(1),
          .interleave = count("--interleave").value_or(1),
          .sequence_parallel = arguments.has("--sequence-parallel"),
          .fsdp = arguments.has("--fsdp"),
          .distributed_optimizer = arguments.has("--distributed-optimizer"),
          .global_batch = count("--global-batch"),
          .micro_batch = count("--micro-batch").value_or(1),
          .recompute = arguments.text("--recompute"),
          .bucket_bytes = bucket ? std::optional(bucket->count()) : std::nullopt,
          .jitter = arguments.number("--jitter", 0, 1).value_or(0),
          .seed = static_cast<std::uint64_t>(arguments.integer("--seed", 0, any).value_or(0))};
}

int generate_transformer(const Arguments& arguments) {
  const WorkloadHandle workload = transformer(read_transformer_flags(arguments));
  const ConvertResult saved = save(workload, arguments.text("-o"));
  print_warnings(saved.warnings);
  if (arguments.text("-o") != "-") {
    print(fmt::format("{}Wrote      {}\n", transformer_summary(workload), saved.written));
  }
  return 0;
}

std::vector<Parameter> model_flags() {
  std::string names;
  for (const std::string& name : transformer_models()) {
    names += (names.empty() ? "" : ", ") + name;
  }
  return {
      option("--model", "NAME", names + ". The flags below override its shape."),
      option("--layers", "N", "Transformer layers."),
      option("--hidden", "N", "The model's width."),
      option("--ffn", "N", "The MLP's width, or each expert's (4 x hidden)."),
      option("--heads", "N", "Attention heads."),
      option("--kv-heads", "N", "Key and value heads, for grouped-query attention (as --heads)."),
      option("--vocab", "N", "The vocabulary (51200)."),
      option("--seq", "N", "Tokens in a sequence."),
      flag("--gated", "Llama's block: SwiGLU, RMSNorm, rotary positions, no bias or dropout."),
      option("--attention", "KIND", "unfused (the default) or flash."),
      option("--experts", "N", "Experts in each layer (1)."),
      option("--top-k", "N", "Experts for each token (2)."),
      option("--expert-skew", "S", "Expert e gets tokens in proportion to (e + 1)^-S (0)."),
  };
}

std::vector<Parameter> training_flags() {
  return {
      option("--tp", "N", "Tensor-parallel ranks, which are adjacent (1)."),
      option("--cp", "N", "Context-parallel ranks (1)."),
      option("--pp", "N", "Pipeline stages (1)."),
      option("--dp", "N", "Data-parallel replicas (1)."),
      option("--ep", "N", "Expert-parallel ranks, taken from within --dp (1)."),
      option("--interleave", "V", "Chunks of the model on each pipeline stage (1)."),
      flag("--sequence-parallel", "Split the norms and residuals over the tensor-parallel ranks."),
      flag("--fsdp", "Shard weights, gradients and optimizer state over the replicas."),
      flag("--distributed-optimizer", "Shard only the optimizer's state."),
      option("--global-batch", "N", "Sequences in the step (micro-batch x dp x pp)."),
      option("--micro-batch", "N", "Sequences in a micro-batch (1)."),
      option("--recompute", "MODE", "none (the default), selective or full."),
      option("--bucket-size", "SIZE", "Of a gradient bucket (a quarter of the rank's gradients)."),
      option("--jitter", "X", "Vary each compute time by up to this fraction, such as 0.03."),
      option("--seed", "N", "Of the jitter (0)."),
      option("-o,--output", "FILE", "F.json for one file, or F.et for one for each rank.")
          .required(),
  };
}

}  // namespace

Command gen_command() {
  const Command transformer{
      .name = "transformer",
      .summary = "Write one training step of a transformer as a workload",
      .details =
          "The step runs on tp x cp x dp x pp ranks. `run` times its kernels for the "
          "cluster's GPU, and reports tokens per second, FLOP utilisation and memory.",
      .parameters = model_flags() + training_flags(),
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
