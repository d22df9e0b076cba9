#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/inputs.h"

namespace rankcast {

/// The flags of `gen transformer`. A field that is left empty takes the named model's value, or
/// else that of GPT's block.
struct TransformerOptions {
  std::string model;  ///< One of transformer_models(), or empty.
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
  std::int64_t ep = 1;  ///< Divides dp; it adds no ranks.
  std::int64_t interleave = 1;
  bool sequence_parallel = false;
  bool fsdp = false;
  bool distributed_optimizer = false;

  std::optional<std::int64_t> global_batch;  ///< In sequences.
  std::int64_t micro_batch = 1;
  std::string recompute;  ///< "none", "selective" or "full".
  std::optional<std::int64_t> bucket_bytes;
  double jitter = 0;
  std::uint64_t seed = 0;
};

std::vector<std::string> transformer_models();

/// One training step. Throws an Error if the options do not fit together.
WorkloadHandle transformer(const TransformerOptions& options);

/// The ranks, parameters, tokens and memory of a workload that transformer() made.
std::string transformer_summary(const WorkloadHandle& workload);

}  // namespace rankcast
