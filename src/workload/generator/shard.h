#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "workload/generator/setup.h"
#include "workload/program.h"

namespace rankcast::generator {

/// Parameters by the group that holds their replicas.
struct Parameters {
  double dense = 0;
  double expert = 0;

  Parameters& operator+=(Parameters other) {
    dense += other.dense;
    expert += other.expert;
    return *this;
  }
  [[nodiscard]] double total() const { return dense + expert; }
};

/// One rank's share of a micro-batch and of the model. Counts are elements, kept as real numbers
/// so that their products cannot overflow.
struct Shard {
  double seq = 0;          ///< Its part of each sequence.
  double tokens = 0;       ///< That enter a matrix product.
  double norm_tokens = 0;  ///< That it holds between blocks: fewer with sequence parallelism.
  double hidden = 0;
  double heads = 0;
  double query_width = 0;
  double key_width = 0;  ///< That of the values too.
  double ffn = 0;
  double vocab = 0;
  double scores = 0;  ///< Of unfused attention, in one layer.

  std::vector<double> expert_tokens;  ///< For each of its experts. A dense layer has one.
  double routed_tokens = 0;           ///< Their sum.
  /// Null if all ranks exchange the same amounts.
  std::shared_ptr<const PairSizes> dispatch;
  std::shared_ptr<const PairSizes> combine;
  Bytes dispatch_bytes;
  Bytes combine_bytes;

  Parameters layer;
  Parameters embedding;
  Parameters output;  ///< The final norm, and the output matrix unless it is the embedding.
};

/// `expert_position` is the rank's place in its expert-parallel group.
Shard make_shard(const Setup& setup, std::int64_t expert_position);

/// The parameters of the chunk at a position in the pipeline.
Parameters parameters_at(const Setup& setup, const Shard& shard, std::int64_t position);
Parameters parameters_of_stage(const Setup& setup, const Shard& shard, std::int64_t stage);

}  // namespace rankcast::generator
