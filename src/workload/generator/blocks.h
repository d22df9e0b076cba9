#pragma once

#include <cstdint>
#include <optional>

#include "workload/generator/kernel_emitter.h"
#include "workload/generator/setup.h"
#include "workload/generator/shard.h"

namespace rankcast::generator {

/// Records the kernels and the tensor, context and expert collectives of each part of the model, as
/// Megatron-LM launches them.
class Blocks {
 public:
  Blocks(const Setup& setup, const Shard& shard, KernelEmitter& recorder)
      : setup_(setup), shard_(shard), out_(recorder) {}

  void embedding_forward();
  void embedding_backward();
  void layer_forward();
  /// Includes what the layer recomputes.
  void layer_backward();
  void output_forward();
  void output_backward();

  /// The bytes of one micro-batch's activations between two layers, over all tensor-parallel ranks.
  [[nodiscard]] double activation_bytes() const;

 private:
  [[nodiscard]] double residual_bytes() const;
  [[nodiscard]] bool has_dropout() const { return !setup_.model.gated; }
  [[nodiscard]] Exchange split_input() const;
  [[nodiscard]] Exchange merged_output() const;

  void enter_forward();
  void leave_forward();
  std::optional<std::uint32_t> leave_backward();
  void enter_backward(double width, std::optional<std::uint32_t> input);
  void linear_backward(double rows, double inputs, double outputs, double batch = 1);

  void attention_forward();
  void attention_backward();
  void scores_forward();
  void scores_backward();
  [[nodiscard]] Exchange keys_and_values(Collective collective) const;

  void mlp_forward();
  void mlp_backward();
  void experts_pass(bool forward);
  void expert_products(bool forward, double inputs, double outputs);

  const Setup& setup_;
  const Shard& shard_;
  KernelEmitter& out_;
};

}  // namespace rankcast::generator
