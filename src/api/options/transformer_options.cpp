#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/options/tables.h"
#include "rankcast/transformer.h"

namespace rankcast {
namespace {

Option count_option(std::string flag, Option::Field field, std::string help) {
  return Option{std::move(flag), "N", std::move(field), std::move(help)}.from(1);
}

/// Zero leaves that part out.
Option part_option(std::string flag, Option::Field field, std::string help) {
  return {std::move(flag), "N", std::move(field), std::move(help)};
}

Option speed_option(std::string flag, std::optional<double>& field, std::string_view of_what) {
  return Option{std::move(flag), "X", &field, fmt::format("The relative speed of {} (1).", of_what)}
      .from(0.01, 10);
}

Options model_options(TransformerOptions& options) {
  return {
      Option{"--model", "NAME", &options.model,
             fmt::format(
                 "A Hugging Face config.json, or one of {}. The flags below override its shape.",
                 fmt::join(transformer_models(), ", "))}
          .as(Option::Form::input_file),
      count_option("--layers", &options.layers, "Transformer layers."),
      count_option("--hidden", &options.hidden, "The model's width."),
      count_option("--ffn", &options.ffn, "The MLP's width, or each expert's (4 x hidden)."),
      count_option("--heads", &options.heads, "Attention heads."),
      count_option("--kv-heads", &options.kv_heads,
                   "Key and value heads, for grouped-query attention (as --heads)."),
      count_option("--head-size", &options.head_size, "Of each head (hidden / heads)."),
      count_option("--vocab", &options.vocab, "The vocabulary (51200)."),
      count_option("--seq", &options.seq, "Tokens in a sequence."),
      {"--gated", "", &options.gated,
       "Llama's block: SwiGLU, RMSNorm, rotary positions, no bias or dropout."},
      {"--mlp", "KIND", &options.mlp, "gelu, relu2, swiglu or geglu."},
      {"--tied", "", &options.tied, "The output matrix is the embedding."},
      {"--qk-norm", "", &options.qk_norm, "Queries and keys have norms."},
      {"--bias", "", &options.bias, "The layers' products add biases."},
      {"--attention", "KIND", &options.attention, "unfused (the default) or flash."},
      part_option("--kv-rank", &options.kv_rank,
                  "Latent attention: the rank of keys and values (0)."),
      part_option("--query-rank", &options.query_rank,
                  "Latent attention: the rank of queries (0)."),
      part_option("--rope-size", &options.rope_size,
                  "Latent attention: the rotary part of each query and key (0)."),
      part_option("--window", &options.window, "Tokens in a sliding window (0)."),
      count_option("--full-every", &options.full_every, "Each Nth layer has no window."),
      part_option("--mtp", &options.mtp, "Layers that predict further tokens (0)."),
  };
}

Options expert_options(TransformerOptions& options) {
  return {
      count_option("--experts", &options.experts, "Experts in each layer (1)."),
      count_option("--top-k", &options.top_k, "Experts for each token (2)."),
      count_option("--expert-ffn", &options.expert_ffn, "Each expert's width (as --ffn)."),
      part_option("--shared-ffn", &options.shared_ffn,
                  "The width of all shared experts together (0)."),
      part_option("--dense-layers", &options.dense_layers,
                  "Layers at the start that have no experts (0)."),
      count_option("--expert-every", &options.expert_every, "Only each Nth layer has experts (1)."),
      count_option("--expert-groups", &options.expert_groups,
                   "The experts form this many equal groups (1)."),
      count_option("--top-groups", &options.top_groups,
                   "A token's experts lie in this many groups (all)."),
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
      count_option("--ep", &options.ep, "Expert-parallel ranks, taken from within a stage (1)."),
      count_option("--etp", &options.etp, "Ranks that split each expert (as --tp)."),
      count_option("--interleave", &options.interleave,
                   "Chunks of the model on each pipeline stage (1)."),
      {"--schedule", "KIND", &options.schedule, "1f1b (the default), zero-bubble or dualpipe."},
      {"--stage-layers", "LIST", &options.stage_layers,
       "The layers of each chunk, as in 7,8*14,7, or equal-work (equal numbers)."},
      {"--sequence-parallel", "", &options.sequence_parallel.given,
       "Split the norms and residuals over the tensor-parallel ranks."},
      {"--fsdp", "", &options.fsdp.given,
       "Shard weights, gradients and optimizer state over the replicas."},
      {"--distributed-optimizer", "", &options.distributed_optimizer.given,
       "Shard only the optimizer's state."},
      count_option("--shard-group", &options.shard_group,
                   "Shard within groups of this many replicas (all of them)."),
      count_option("--global-batch", &options.global_batch,
                   "Sequences in the step (micro-batch x dp x pp)."),
      count_option("--micro-batch", &options.micro_batch, "Sequences in a micro-batch (1)."),
      {"--recompute", "MODE", &options.recompute,
       "none (the default), selective, selective-op or full; or any of core_attn, layernorm, "
       "mla_up_proj, mlp, mlp_up, mlp_act, moe and moe_act, with commas."},
      part_option("--recompute-layers", &options.recompute_layers,
                  "Layers of each stage that are recomputed whole (0)."),
      part_option("--offload-layers", &options.offload_layers,
                  "Layers of each stage whose activations wait in the host's memory (0)."),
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

Options type_options(TransformerOptions& options) {
  return {
      {"--precision", "TYPE", &options.precision,
       "Of the layers' products: bf16 (the default), fp8 or fp4."},
      {"--scaling", "KIND", &options.scaling,
       "For fp8: tensorwise (the default), delayed, rowwise, blockwise or mxfp8. For fp4: nvfp4."},
      {"--attention-type", "TYPE", &options.attention_type,
       "Of flash attention: bf16 (the default) or fp8."},
      {"--gradient-type", "TYPE", &options.gradient_type,
       "As kept and reduced: bf16 (the default) or fp32."},
      {"--gathered-type", "TYPE", &options.gathered_type,
       "Of the layers' weights when they are gathered: bf16 (the default), fp8 or fp4."},
      {"--moment-type", "TYPE", &options.moment_type,
       "Of Adam's moments: fp32 (the default) or bf16."},
      {"--dispatch-type", "TYPE", &options.dispatch_type,
       "Of tokens on their way to experts: bf16 (the default) or fp8."},
      {"--kept-type", "TYPE", &options.kept_type,
       "Of what an MLP's activation keeps for the backward pass: bf16 (the default) or fp8."},
  };
}

Options framework_options(TransformerOptions& options) {
  return {
      Option{"--stack", "NAME", &options.stack,
             fmt::format("Defaults for the other flags: {}, or a YAML file. To turn a switch off, "
                         "write it as in --tp-overlap=off.",
                         fmt::join(transformer_stacks(), ", "))}
          .as(Option::Form::input_file),
      {"--tp-overlap", "", &options.tp_overlap,
       "Sequence parallelism's collectives run beside their own products."},
      {"--dp-overlap", "", &options.dp_overlap,
       "Gradients are reduced during the backward pass (on)."},
      {"--gather-overlap", "", &options.gather_overlap,
       "Weights are gathered during the passes that use them (on with --fsdp)."},
      {"--ep-overlap", "", &options.ep_overlap,
       "One micro-batch computes while another exchanges tokens (on with dualpipe)."},
      count_option("--buckets", &options.buckets,
                   "Gradient buckets of a rank, unless --bucket-size is given (4)."),
      {"--keep-gathered", "", &options.keep_gathered,
       "Under a pipeline, FSDP gathers and reduces once for each step."},
      {"--scatter-sends", "", &options.scatter_sends,
       "Each tensor-parallel rank sends the next stage only its share."},
      {"--cp-kind", "KIND", &options.cp_kind, "all-gather (the default), ring or all-to-all."},
      {"--dispatcher", "KIND", &options.dispatcher,
       "all-to-all (the default), deepep or hybridep."},
      count_option("--nvlink-domain", &options.nvlink_domain,
                   "GPUs that the dispatcher reaches over NVLink (8 for deepep, 72 for hybridep)."),
      {"--drop-tokens", "", &options.drop_tokens,
       "Experts have a fixed capacity, so the host never waits for their loads."},
      {"--cuda-graphs", "KIND", &options.cuda_graphs, "none (the default), partial or full."},
      {"--fused-elementwise", "", &options.fused_elementwise,
       "Each norm, rotation and activation is one kernel (on)."},
      {"--fused-loss", "", &options.fused_loss,
       "Cross-entropy works on the 16-bit logits in place."},
      {"--fused-experts", "", &options.fused_experts,
       "A rank's experts run in grouped kernels that need nothing from the host."},
      speed_option("--product-speed", options.product_speed, "matrix products"),
      speed_option("--expert-speed", options.expert_speed, "the routed experts' products"),
      speed_option("--attention-speed", options.attention_speed, "flash attention"),
      speed_option("--memory-speed", options.memory_speed, "memory-bound kernels"),
      speed_option("--host-speed", options.host_speed, "the host's code"),
  };
}

}  // namespace

Options options_of(TransformerOptions& options) {
  return model_options(options) + expert_options(options) + training_options(options) +
         type_options(options) + framework_options(options);
}

}  // namespace rankcast
