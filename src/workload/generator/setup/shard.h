#pragma once

#include <cstdint>

#include "workload/generator/setup/routing.h"
#include "workload/generator/setup/setup.h"

namespace rankcast::generator {

// Counts here are elements, kept as real numbers so that their products cannot overflow.

/// Parameters, or their bytes, by the group that holds their replicas.
struct Parameters {
  double dense = 0;
  double expert = 0;

  Parameters& operator+=(Parameters other) {
    dense += other.dense;
    expert += other.expert;
    return *this;
  }
  friend Parameters operator*(Parameters a, double n) { return {a.dense * n, a.expert * n}; }
  [[nodiscard]] double total() const { return dense + expert; }
};

/// One rank's share of the model's widths.
struct Widths {
  double heads = 0;
  double kv_heads = 0;
  double query = 0;
  double key = 0;
  double value = 0;
  double attended = 0;  ///< What attention puts out.
  double latent = 0;    ///< Compressed queries, keys and values, which every rank holds whole.
  double ffn = 0;
  double expert_ffn = 0;
  double shared_ffn = 0;
  double vocab = 0;

  [[nodiscard]] double qkv() const { return query + key + value; }
};

Widths widths_of(const Model& model, std::int64_t tp, std::int64_t etp);
/// The elements of one layer's attention matrices.
double attention_weights(const Model& model, const Widths& widths);

/// One rank's share of a micro-batch and of the model.
struct Shard {
  double seq = 0;          ///< Its part of each sequence.
  double tokens = 0;       ///< That enter a matrix product.
  double norm_tokens = 0;  ///< That it holds between blocks: fewer with sequence parallelism.
  double hidden = 0;
  double scores = 0;  ///< Of unfused attention, in one layer.
  Widths widths;
  TokenRoutes routes;

  /// The bytes of the activations between two layers, over all tensor-parallel ranks.
  [[nodiscard]] double activation_bytes() const { return tokens * hidden * element_bytes; }
  /// The rank's own part of them.
  [[nodiscard]] double residual_bytes() const { return norm_tokens * hidden * element_bytes; }
};

/// `expert_position` is the rank's place in its expert-parallel group.
Shard make_shard(const Setup& setup, std::int64_t expert_position);

/// Those that one rank holds. An output's are the final norm's, and the matrix's unless it is the
/// embedding on the same rank.
Parameters parameters_of(const Setup& setup, const Shard& shard, const Unit& unit);
Parameters parameters_of_stage(const Setup& setup, const Shard& shard, std::int64_t stage);
/// What is left to a rank of parameters that are sharded.
double own_share(const Setup& setup, Parameters parameters);
/// The size of a unit's weights when they are gathered.
double gathered_element_bytes(const Setup& setup, const Unit& unit);

std::int64_t parameters_of_model(const Model& model);

}  // namespace rankcast::generator
