#pragma once

#include "workload/generator/script.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::generator {

/// `rows` tokens times a weight matrix, or times one for each of `batch` experts.
struct Linear {
  double rows = 0;
  double inputs = 0;
  double outputs = 0;
  double batch = 1;
  bool is_narrow = true;  ///< It has the layers' precision; otherwise 16 bits.
  double speed = 1;
};

/// Writes the kernels and tensor-parallel collectives that blocks are made of, as Megatron-LM
/// launches them.
class Operators {
 public:
  Operators(const Setup& the_setup, const Shard& the_shard, Script& the_script)
      : setup(the_setup), shard(the_shard), script(the_script) {}

  /// An element-wise kernel or a reduction, which reads and writes this many bytes in all.
  void memory_kernel(double bytes, int count = 1);
  /// The same, or this many such kernels if they are not fused.
  void fusible_kernel(double bytes, int unfused_count);
  void norm_forward(double bytes);
  void norm_backward(double bytes);
  /// Of the MLP, on this many units.
  void activation(double units, bool forward);
  /// Makes an operand narrow, in `pieces` that are scaled apart.
  void cast(double elements, int pieces = 1);

  // These take operands that have been cast.
  void product(const Linear& linear);
  void input_gradient(const Linear& linear);
  void weight_gradient(const Linear& linear);
  /// With the cast, and no tensor parallelism.
  void linear_forward(const Linear& linear);
  void linear_backward(const Linear& linear);

  /// A block's first product, whose outputs are split between the ranks. They first gather an input
  /// of this width.
  void enter_forward(const Linear& linear, double width);
  /// A block's last product, whose inputs are split. The ranks then add up their results.
  void leave_forward(const Linear& linear);
  /// Returns the gathering of the block's input, which was kept in shards.
  Started leave_backward(const Linear& linear, double block_input_width);
  void enter_backward(const Linear& linear, double width, Started input);

  /// Bias, dropout and the sum with the residual, after a block.
  void residual_forward();
  void dropout_backward();
  /// Backward through the norm that opens a block, and the sum with the residual's gradient.
  void opening_backward();

  /// An MLP between its norm and its residual. Forward, only these parts of it run.
  void mlp_forward(double ffn, Parts parts);
  void mlp_backward(double ffn);

  [[nodiscard]] Exchange gathered(double width, double bytes = element_bytes) const;
  [[nodiscard]] Exchange merged(double width) const;

  const Setup& setup;
  const Shard& shard;
  Script& script;

 private:
  [[nodiscard]] Kernel gemm_kernel(const Linear& linear, double m, double n, double k) const;
  [[nodiscard]] double operand_bytes(const Linear& linear) const;
  [[nodiscard]] bool overlaps(const Linear& linear) const;
  void launch_pieces(Kernel whole, std::int64_t count);
  void gather_into(const Exchange& gather, const Kernel& kernel, bool overlapped);
};

}  // namespace rankcast::generator
