#include "workload/generator/operators.h"

#include <algorithm>
#include <cmath>

#include "workload/generator/setup/checks.h"
#include "workload/read_options.h"

namespace rankcast::generator {
namespace {

constexpr double mask_bytes = 1;
/// The passes over its tensor that each of these takes when it is written as plain operations.
constexpr int unfused_norm_kernels = 4;
constexpr int unfused_activation_kernels = 2;

std::int64_t gemm_side(double size) {
  return std::llround(std::min<double>(size, max_gemm_side + 1.0));
}

}  // namespace

void Operators::memory_kernel(double bytes, int count) {
  if (bytes > 0 && count > 0) {
    script.launch(
        {.bytes = checked_bytes(bytes), .count = count, .speed = setup.features.memory_speed});
  }
}

void Operators::fusible_kernel(double bytes, int unfused_count) {
  memory_kernel(bytes, setup.features.fused_elementwise ? 1 : unfused_count);
}

void Operators::norm_forward(double bytes) { fusible_kernel(2 * bytes, unfused_norm_kernels); }

void Operators::norm_backward(double bytes) {
  fusible_kernel(3 * bytes, unfused_norm_kernels);  // The input's gradient,
  memory_kernel(2 * bytes);                         // and the weights'.
}

void Operators::activation(double units, bool forward) {
  const double gates = setup.model.style.gates();
  fusible_kernel(units * ((forward ? 1 : 2) * gates + 1) * element_bytes,
                 gates > 1 ? unfused_activation_kernels : 1);
  // Its input is made narrow to be kept, and wide again to be used.
  if (const double kept = setup.features.kept_bytes; kept < element_bytes) {
    memory_kernel(units * gates * (element_bytes + kept));
  }
}

void Operators::cast(double elements, int pieces) {
  const Scaling& scaling = setup.features.scaling;
  if (const int kernels = scaling.cast_kernels * pieces; kernels > 0) {
    memory_kernel(elements * scaling.cast_bytes / kernels, kernels);
  }
}

Kernel Operators::gemm_kernel(const Linear& linear, double m, double n, double k) const {
  const Scaling scaling = linear.is_narrow ? setup.features.scaling : Scaling();
  return {.kind = Kernel::Kind::gemm,
          .gemm = {gemm_side(m), gemm_side(n), gemm_side(k), gemm_side(linear.batch), scaling.type},
          .speed = std::max(min_kernel_speed,
                            linear.speed * scaling.product_speed * setup.features.product_speed)};
}

void Operators::product(const Linear& linear) {
  script.launch(gemm_kernel(linear, linear.rows, linear.outputs, linear.inputs));
}

void Operators::input_gradient(const Linear& linear) {
  script.launch(gemm_kernel(linear, linear.rows, linear.inputs, linear.outputs));
}

void Operators::weight_gradient(const Linear& linear) {
  Kernel kernel = gemm_kernel(linear, linear.inputs, linear.outputs, linear.rows);
  // It is added to the step's gradient, so each element is both read and written.
  kernel.gemm.output = ElementType::of_bytes(std::llround(2 * setup.features.gradient_bytes));
  script.launch(kernel, true);
}

void Operators::linear_forward(const Linear& linear) {
  cast(linear.is_narrow ? linear.rows * linear.inputs : 0);
  product(linear);
}

void Operators::linear_backward(const Linear& linear) {
  cast(linear.is_narrow ? linear.rows * linear.outputs : 0);
  input_gradient(linear);
  weight_gradient(linear);
}

/// Only sequence parallelism has to gather a block's input.
Exchange Operators::gathered(double width, double bytes) const {
  return {Collective::all_gather, Axis::tensor,
          setup.sequence_parallel ? shard.tokens * width * bytes : 0, "activations"};
}

Exchange Operators::merged(double width) const {
  return {setup.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
          Axis::tensor, shard.tokens * width * element_bytes, "activations"};
}

double Operators::operand_bytes(const Linear& linear) const {
  return linear.is_narrow ? setup.features.scaling.element_bytes() : element_bytes;
}

/// Only the layers' own products are cut into pieces.
bool Operators::overlaps(const Linear& linear) const {
  return setup.features.tp_overlap && setup.sequence_parallel && setup.options.tp > 1 &&
         linear.is_narrow;
}

/// A product has one piece for each rank's tokens. One call from the host launches them all, on
/// several streams, so they fill the GPU together.
void Operators::launch_pieces(Kernel whole, std::int64_t count) {
  whole.gemm.m /= setup.options.tp;
  whole.gemm.batch = count;
  script.launch(whole);
}

/// Overlapped, the last piece to arrive is still multiplied alone.
void Operators::gather_into(const Exchange& gather, const Kernel& kernel, bool overlapped) {
  const Started started = script.start(gather);
  if (overlapped) {
    launch_pieces(kernel, setup.options.tp - 1);
  }
  script.wait(started);
  overlapped ? launch_pieces(kernel, 1) : script.launch(kernel);
}

void Operators::enter_forward(const Linear& linear, double width) {
  cast(linear.is_narrow ? shard.norm_tokens * width : 0);
  gather_into(gathered(width, operand_bytes(linear)),
              gemm_kernel(linear, linear.rows, linear.outputs, linear.inputs), overlaps(linear));
}

void Operators::leave_forward(const Linear& linear) {
  cast(linear.rows * linear.inputs);
  const Kernel kernel = gemm_kernel(linear, linear.rows, linear.outputs, linear.inputs);
  overlaps(linear) ? launch_pieces(kernel, 1) : script.launch(kernel);
  const Started sum = script.start(merged(linear.outputs));
  if (overlaps(linear)) {
    launch_pieces(kernel, setup.options.tp - 1);
  }
  script.wait(sum);
  if (overlaps(linear)) {
    // The ranks' pieces arrive apart, and a kernel adds them up.
    memory_kernel(shard.activation_bytes() + shard.residual_bytes());
  }
}

Started Operators::leave_backward(const Linear& linear, double block_input_width) {
  cast(shard.norm_tokens * linear.outputs);
  const Kernel kernel = gemm_kernel(linear, linear.rows, linear.inputs, linear.outputs);
  const Exchange gradient =
      gathered(linear.outputs, operand_bytes(linear) * setup.features.scaling.gradient_forms);
  overlaps(linear) ? gather_into(gradient, kernel, true) : script.exchange(gradient);
  const Started input = script.start(gathered(block_input_width, operand_bytes(linear)));
  if (!overlaps(linear)) {
    script.launch(kernel);
  }
  weight_gradient(linear);
  return input;
}

/// The weight gradient overlaps the sum of the input gradient.
void Operators::enter_backward(const Linear& linear, double width, Started input) {
  cast(linear.is_narrow ? linear.rows * linear.outputs : 0);
  input_gradient(linear);
  script.wait(input);
  const Started sum = script.start(merged(width));
  weight_gradient(linear);
  script.wait(sum);
}

void Operators::residual_forward() {
  if (setup.model.style.dropout) {
    memory_kernel(shard.residual_bytes() * (2 + mask_bytes / element_bytes));
  }
  memory_kernel(3 * shard.residual_bytes());
}

void Operators::dropout_backward() {
  if (setup.model.style.dropout) {
    memory_kernel(shard.residual_bytes() * (2 + mask_bytes / element_bytes));
  }
  memory_kernel(setup.model.style.bias ? shard.residual_bytes() : 0);  // The bias's gradient.
}

void Operators::opening_backward() {
  norm_backward(shard.residual_bytes());
  memory_kernel(3 * shard.residual_bytes());
}

void Operators::mlp_forward(double ffn, Parts parts) {
  const double halves = (parts.has(Part::mlp_gate) ? 1 : 0) + (parts.has(Part::mlp_up) ? 1 : 0);
  if (halves > 0) {
    enter_forward(
        {shard.tokens, shard.hidden, std::ceil(setup.model.style.gates() * ffn * halves / 2)},
        shard.hidden);
  }
  if (parts.has(Part::mlp_activation)) {
    activation(shard.tokens * ffn, true);
  }
  if (parts.has(Part::mlp_down)) {
    leave_forward({shard.tokens, ffn, shard.hidden});
  }
}

void Operators::mlp_backward(double ffn) {
  const double width = setup.model.style.gates() * ffn;
  const Started input = leave_backward({shard.tokens, ffn, shard.hidden}, shard.hidden);
  activation(shard.tokens * ffn, false);
  memory_kernel(setup.model.style.bias ? shard.tokens * width * element_bytes : 0);
  enter_backward({shard.tokens, shard.hidden, width}, shard.hidden, input);
}

}  // namespace rankcast::generator
