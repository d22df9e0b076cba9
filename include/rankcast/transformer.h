#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/inputs.h"

namespace rankcast {

/// Reads as a bool, and remembers whether it was set, so that it can turn off what a stack turns
/// on.
struct Switch {
  Switch() = default;
  Switch(bool on) : given(on) {}
  operator bool() const { return given.value_or(false); }

  std::optional<bool> given;
};

/// The flags of `gen transformer`. A field that is left empty takes the value of the stack or the
/// model, or else that of GPT's block in plain 16-bit training. docs/generator.md explains each.
struct TransformerOptions {
  std::string model;  ///< One of transformer_models(), the path of a config.json, or empty.
  std::optional<std::int64_t> layers;
  std::optional<std::int64_t> hidden;
  std::optional<std::int64_t> ffn;
  std::optional<std::int64_t> heads;
  std::optional<std::int64_t> kv_heads;
  std::optional<std::int64_t> vocab;
  std::optional<std::int64_t> seq;
  bool gated = false;     ///< Llama's block: SwiGLU, RMSNorm, rotary positions, no bias or dropout.
  std::string attention;  ///< "unfused" or "flash".
  std::optional<std::int64_t> experts;
  std::optional<std::int64_t> top_k;
  double expert_skew = 0;  ///< Expert e gets a share of the tokens in proportion to (e + 1)^-skew.

  std::int64_t tp = 1;
  std::int64_t cp = 1;
  std::int64_t pp = 1;
  std::int64_t dp = 1;
  std::int64_t ep = 1;  ///< It adds no ranks.
  std::int64_t interleave = 1;
  Switch sequence_parallel;
  Switch fsdp;
  Switch distributed_optimizer;

  std::optional<std::int64_t> global_batch;  ///< In sequences.
  std::int64_t micro_batch = 1;
  std::string recompute;  ///< "none", "selective", "full", or modules joined by commas.
  std::optional<std::int64_t> bucket_bytes;
  double jitter = 0;
  std::uint64_t seed = 0;

  // More of the model's shape.
  std::optional<std::int64_t> head_size;
  std::string mlp;  ///< "gelu", "relu2", "swiglu" or "geglu".
  std::optional<bool> tied;
  std::optional<bool> qk_norm;
  std::optional<std::int64_t> query_rank;
  std::optional<std::int64_t> kv_rank;
  std::optional<std::int64_t> rope_size;
  std::optional<std::int64_t> window;
  std::optional<std::int64_t> full_every;
  std::optional<std::int64_t> expert_ffn;
  std::optional<std::int64_t> shared_ffn;
  std::optional<std::int64_t> dense_layers;
  std::optional<std::int64_t> expert_every;
  std::optional<std::int64_t> mtp;
  std::optional<bool> bias;
  std::optional<std::int64_t> expert_groups;
  std::optional<std::int64_t> top_groups;

  // More of the layout.
  std::optional<std::int64_t> etp;
  std::optional<std::int64_t> shard_group;
  std::string schedule;      ///< "1f1b", "zero-bubble" or "dualpipe".
  std::string stage_layers;  ///< Such as "7,8*14,7", or "equal-work".
  std::int64_t recompute_layers = 0;
  std::int64_t offload_layers = 0;

  // Number types, such as "bf16" or "fp8".
  std::string precision;
  std::string scaling;
  std::string attention_type;
  std::string gradient_type;
  std::string gathered_type;
  std::string moment_type;
  std::string dispatch_type;
  std::string kept_type;

  // What the framework does.
  std::string stack;       ///< One of transformer_stacks(), the path of a file like them, or empty.
  std::string cp_kind;     ///< "all-gather", "ring" or "all-to-all".
  std::string dispatcher;  ///< "all-to-all", "deepep" or "hybridep".
  std::optional<std::int64_t> nvlink_domain;
  std::string cuda_graphs;  ///< "none", "partial" or "full".
  std::optional<std::int64_t> buckets;
  std::optional<bool> tp_overlap;
  std::optional<bool> dp_overlap;
  std::optional<bool> gather_overlap;
  std::optional<bool> ep_overlap;
  std::optional<bool> keep_gathered;
  std::optional<bool> scatter_sends;
  std::optional<bool> drop_tokens;
  std::optional<bool> fused_elementwise;
  std::optional<bool> fused_loss;
  std::optional<bool> fused_experts;

  // The speed of the framework's kernels and host code, where 1 is that of the cluster's figures.
  std::optional<double> product_speed;
  std::optional<double> expert_speed;
  std::optional<double> attention_speed;
  std::optional<double> memory_speed;
  std::optional<double> host_speed;
};

std::vector<std::string> transformer_models();
std::vector<std::string> transformer_stacks();

/// One training step. Throws an Error if the options do not fit together.
WorkloadHandle transformer(const TransformerOptions& options);

/// The ranks, parameters, tokens and memory of a workload that transformer() made.
std::string transformer_summary(const WorkloadHandle& workload);

}  // namespace rankcast
