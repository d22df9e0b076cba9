#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/options/tables.h"
#include "rankcast/transformer.h"

namespace rankcast {
namespace {

Option count_option(std::string flag, Option::Field field, std::string help) {
  return Option{std::move(flag), "N", std::move(field), std::move(help)}.from(1);
}

Options model_options(TransformerOptions& options) {
  return {
      {"--model", "NAME", &options.model,
       fmt::format("{}. The flags below override its shape.",
                   fmt::join(transformer_models(), ", "))},
      count_option("--layers", &options.layers, "Transformer layers."),
      count_option("--hidden", &options.hidden, "The model's width."),
      count_option("--ffn", &options.ffn, "The MLP's width, or each expert's (4 x hidden)."),
      count_option("--heads", &options.heads, "Attention heads."),
      count_option("--kv-heads", &options.kv_heads,
                   "Key and value heads, for grouped-query attention (as --heads)."),
      count_option("--vocab", &options.vocab, "The vocabulary (51200)."),
      count_option("--seq", &options.seq, "Tokens in a sequence."),
      {"--gated", "", &options.gated,
       "Llama's block: SwiGLU, RMSNorm, rotary positions, no bias or dropout."},
      {"--attention", "KIND", &options.attention, "unfused (the default) or flash."},
      count_option("--experts", &options.experts, "Experts in each layer (1)."),
      count_option("--top-k", &options.top_k, "Experts for each token (2)."),
      Option{"--expert-skew", "S", &options.expert_skew,
             "Expert e gets tokens in proportion to (e + 1)^-S (0)."}
          .from(0, 10),
  };
}

Options training_options(TransformerOptions& options) {
  return {
      count_option("--tp", &options.tp, "Tensor-parallel ranks, which are adjacent (1)."),
      count_option("--cp", &options.cp, "Context-parallel ranks (1)."),
      count_option("--pp", &options.pp, "Pipeline stages (1)."),
      count_option("--dp", &options.dp, "Data-parallel replicas (1)."),
      count_option("--ep", &options.ep, "Expert-parallel ranks, taken from within --dp (1)."),
      count_option("--interleave", &options.interleave,
                   "Chunks of the model on each pipeline stage (1)."),
      {"--sequence-parallel", "", &options.sequence_parallel,
       "Split the norms and residuals over the tensor-parallel ranks."},
      {"--fsdp", "", &options.fsdp,
       "Shard weights, gradients and optimizer state over the replicas."},
      {"--distributed-optimizer", "", &options.distributed_optimizer,
       "Shard only the optimizer's state."},
      count_option("--global-batch", &options.global_batch,
                   "Sequences in the step (micro-batch x dp x pp)."),
      count_option("--micro-batch", &options.micro_batch, "Sequences in a micro-batch (1)."),
      {"--recompute", "MODE", &options.recompute, "none (the default), selective or full."},
      Option{"--bucket-size", "SIZE", &options.bucket_bytes,
             "Of a gradient bucket (a quarter of the rank's gradients)."}
          .as(Option::Form::size)
          .named("bucket_bytes"),
      Option{"--jitter", "X", &options.jitter,
             "Vary each compute time by up to this fraction, such as 0.03."}
          .from(0, 1),
      {"--seed", "N", &options.seed, "Of the jitter (0)."},
  };
}

}  // namespace

Options options_of(TransformerOptions& options) {
  return model_options(options) + training_options(options);
}

}  // namespace rankcast
