#include "workload/generator/blocks.h"

#include <algorithm>
#include <functional>

namespace rankcast::generator {
namespace {

constexpr double mask_bytes = 1;
constexpr double float_bytes = 4;
/// Saving and restoring the random state around a recomputed region, in launches.
constexpr std::int64_t checkpoint_launches = 4;

}  // namespace

double Blocks::activation_bytes() const { return shard_.tokens * shard_.hidden * element_bytes; }

double Blocks::residual_bytes() const { return shard_.norm_tokens * shard_.hidden * element_bytes; }

/// Only sequence parallelism has to gather a block's input.
Exchange Blocks::split_input() const {
  return {Collective::all_gather, Axis::tensor,
          setup_.options.sequence_parallel ? activation_bytes() : 0, "activations"};
}

Exchange Blocks::merged_output() const {
  return {setup_.options.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
          Axis::tensor, activation_bytes(), "activations"};
}

void Blocks::enter_forward() {
  out_.memory_kernel(2 * residual_bytes());  // Norm.
  out_.exchange(split_input());
}

void Blocks::leave_forward() {
  out_.exchange(merged_output());
  if (has_dropout()) {
    out_.memory_kernel(residual_bytes() * (2 + mask_bytes / element_bytes));  // Bias and dropout.
  }
  out_.memory_kernel(3 * residual_bytes());  // Residual.
}

/// Returns the gathering of the block's input, which was kept in shards.
std::optional<std::uint32_t> Blocks::leave_backward() {
  if (has_dropout()) {
    out_.memory_kernel(residual_bytes() * (2 + mask_bytes / element_bytes));
    out_.memory_kernel(residual_bytes());  // The bias's gradient.
  }
  out_.exchange(split_input());
  return out_.start(split_input());
}

/// The first product of a block, whose weight gradient overlaps the sum of its input gradient.
void Blocks::enter_backward(double width, std::optional<std::uint32_t> input) {
  out_.gemm(shard_.tokens, shard_.hidden, width);
  out_.wait(input);
  const auto sum = out_.start(merged_output());
  out_.gemm(shard_.hidden, width, shard_.tokens);
  out_.wait(sum);
  out_.memory_kernel(3 * residual_bytes());  // The norm's input gradient,
  out_.memory_kernel(2 * residual_bytes());  // its weights' gradient,
  out_.memory_kernel(3 * residual_bytes());  // and the residual's.
}

void Blocks::linear_backward(double rows, double inputs, double outputs, double batch) {
  out_.gemm(rows, inputs, outputs, batch);
  out_.gemm(inputs, outputs, rows, batch);
}

Exchange Blocks::keys_and_values(Collective collective) const {
  const double tokens = shard_.tokens * static_cast<double>(setup_.options.cp);
  return {collective, Axis::context, 2 * tokens * shard_.key_width * element_bytes,
          "keys and values"};
}

void Blocks::scores_forward() {
  const auto seq = static_cast<double>(setup_.model.seq);
  const auto head_size = static_cast<double>(setup_.model.head_size());
  const double outputs = shard_.tokens * shard_.query_width * element_bytes;
  if (setup_.model.flash) {
    // Two products, of which the causal mask skips half.
    out_.attention(2 * shard_.scores * head_size,
                   2 * outputs + keys_and_values(Collective::all_gather).bytes);
    return;
  }
  const double batch = shard_.heads * shard_.tokens / shard_.seq;
  out_.gemm(shard_.seq, seq, head_size, batch);
  out_.memory_kernel(2 * shard_.scores * element_bytes);  // Scale, mask and softmax.
  if (has_dropout()) {
    out_.memory_kernel(shard_.scores * (2 * element_bytes + mask_bytes));
  }
  out_.gemm(shard_.seq, head_size, seq, batch);
  out_.memory_kernel(2 * outputs);  // Transpose.
}

void Blocks::scores_backward() {
  const auto seq = static_cast<double>(setup_.model.seq);
  const auto head_size = static_cast<double>(setup_.model.head_size());
  const double outputs = shard_.tokens * shard_.query_width * element_bytes;
  if (setup_.model.flash) {
    // Four products for the gradients, and one to find the scores again.
    out_.attention(5 * shard_.scores * head_size,
                   4 * outputs + 2 * keys_and_values(Collective::all_gather).bytes);
    return;
  }
  const double batch = shard_.heads * shard_.tokens / shard_.seq;
  linear_backward(shard_.seq, seq, head_size, batch);
  if (has_dropout()) {
    out_.memory_kernel(shard_.scores * (2 * element_bytes + mask_bytes));
  }
  out_.memory_kernel(3 * shard_.scores * element_bytes);
  linear_backward(shard_.seq, head_size, seq, batch);
}

void Blocks::attention_forward() {
  out_.set_block("attention");
  enter_forward();
  out_.gemm(shard_.tokens, shard_.query_width + 2 * shard_.key_width, shard_.hidden);
  if (setup_.model.gated) {  // Rotary positions.
    out_.memory_kernel(2 * shard_.tokens * (shard_.query_width + shard_.key_width) * element_bytes);
  }
  out_.exchange(keys_and_values(Collective::all_gather));
  scores_forward();
  out_.gemm(shard_.tokens, shard_.hidden, shard_.query_width);
  leave_forward();
}

void Blocks::attention_backward() {
  out_.set_block("attention");
  const auto input = leave_backward();
  linear_backward(shard_.tokens, shard_.query_width, shard_.hidden);
  out_.exchange(keys_and_values(Collective::all_gather));
  if (setup_.recompute == Recompute::selective) {
    out_.host_work(checkpoint_launches);
    scores_forward();
  }
  scores_backward();
  out_.exchange(keys_and_values(Collective::reduce_scatter));
  const double width = shard_.query_width + 2 * shard_.key_width;
  out_.memory_kernel(2 * shard_.tokens * width * element_bytes);  // Joins the three gradients.
  // Rotary positions, or the bias's gradient.
  out_.memory_kernel(shard_.tokens * element_bytes *
                     (setup_.model.gated ? 2 * (shard_.query_width + shard_.key_width) : width));
  enter_backward(width, input);
}

void Blocks::mlp_forward() {
  out_.set_block("mlp");
  const double width = (setup_.model.gated ? 2 : 1) * shard_.ffn;
  enter_forward();
  out_.gemm(shard_.tokens, width, shard_.hidden);
  out_.memory_kernel(shard_.tokens * (width + shard_.ffn) * element_bytes);
  out_.gemm(shard_.tokens, shard_.hidden, shard_.ffn);
  leave_forward();
}

void Blocks::mlp_backward() {
  out_.set_block("mlp");
  const double width = (setup_.model.gated ? 2 : 1) * shard_.ffn;
  const auto input = leave_backward();
  linear_backward(shard_.tokens, shard_.ffn, shard_.hidden);
  out_.memory_kernel(shard_.tokens * (2 * width + shard_.ffn) * element_bytes);
  if (!setup_.model.gated) {
    out_.memory_kernel(shard_.tokens * width * element_bytes);  // The bias's gradient.
  }
  enter_backward(width, input);
}

/// Equal loads run as one grouped product.
void Blocks::expert_products(bool forward, double inputs, double outputs) {
  const std::vector<double>& loads = shard_.expert_tokens;
  const bool even =
      std::adjacent_find(loads.begin(), loads.end(), std::not_equal_to()) == loads.end();
  const double batch = even ? static_cast<double>(loads.size()) : 1;
  for (std::size_t expert = 0; expert < (even ? 1 : loads.size()); ++expert) {
    if (forward) {
      out_.gemm(loads[expert], outputs, inputs, batch);
    } else {
      linear_backward(loads[expert], inputs, outputs, batch);
    }
  }
}

/// Gradients return along the tokens' path, so both directions exchange the same amounts.
void Blocks::experts_pass(bool forward) {
  out_.set_block("experts");
  const bool sharded = setup_.options.sequence_parallel;
  const auto experts = static_cast<double>(setup_.model.experts);
  const auto dispatched = static_cast<double>(shard_.dispatch_bytes.count());
  const double routed = sharded ? shard_.routed_tokens * shard_.hidden * element_bytes : 0;
  const double width = (setup_.model.gated ? 2 : 1) * shard_.ffn;
  if (forward) {
    out_.memory_kernel(2 * residual_bytes());
    out_.gemm(shard_.norm_tokens, experts, shard_.hidden);
  }
  out_.memory_kernel(2 * shard_.norm_tokens * experts * float_bytes);  // Softmax and top-k.
  out_.memory_kernel(residual_bytes() + dispatched);  // Sorts the tokens by expert.
  out_.exchange({Collective::alltoall, Axis::expert, dispatched, "dispatch", shard_.dispatch});
  out_.exchange({Collective::all_gather, Axis::tensor, routed, "routed tokens"});
  expert_products(forward, shard_.hidden, width);
  out_.memory_kernel(shard_.routed_tokens * ((forward ? 1 : 2) * width + shard_.ffn) *
                     element_bytes);
  expert_products(forward, shard_.ffn, shard_.hidden);
  out_.exchange({Collective::reduce_scatter, Axis::tensor, routed, "routed tokens"});
  out_.exchange({Collective::alltoall, Axis::expert,
                 static_cast<double>(shard_.combine_bytes.count()), "combine", shard_.combine});
  out_.memory_kernel(residual_bytes() + dispatched);
  if (!sharded) {
    out_.exchange(merged_output());
  }
  if (!forward) {
    linear_backward(shard_.norm_tokens, shard_.hidden, experts);
    out_.memory_kernel(5 * residual_bytes());
  }
  out_.memory_kernel(3 * residual_bytes());
}

void Blocks::layer_forward() {
  if (setup_.recompute == Recompute::full) {
    out_.host_work(checkpoint_launches);
  }
  attention_forward();
  if (setup_.model.experts > 1) {
    experts_pass(true);
  } else {
    mlp_forward();
  }
}

void Blocks::layer_backward() {
  if (setup_.recompute == Recompute::full) {
    layer_forward();
  }
  if (setup_.model.experts > 1) {
    experts_pass(false);
  } else {
    mlp_backward();
  }
  attention_backward();
}

void Blocks::embedding_forward() {
  out_.set_block("embedding");
  out_.memory_kernel(2 * activation_bytes());
  leave_forward();
}

void Blocks::embedding_backward() {
  out_.set_block("embedding");
  out_.memory_kernel(2 * residual_bytes());
  out_.exchange(split_input());
  // A dense gradient of the whole table is cleared, filled and added to the step's.
  out_.memory_kernel(4 * shard_.vocab * shard_.hidden * element_bytes + activation_bytes());
}

void Blocks::output_forward() {
  out_.set_block("output");
  enter_forward();
  out_.gemm(shard_.tokens, shard_.vocab, shard_.hidden);
  // Cross-entropy in 32 bits: convert and find the maximum; subtract, exponentiate and sum; divide.
  const double logits = shard_.tokens * shard_.vocab;
  const Exchange per_token{Collective::all_reduce, Axis::tensor, shard_.tokens * float_bytes,
                           "loss"};
  out_.memory_kernel(logits * (element_bytes + float_bytes));
  out_.memory_kernel(logits * float_bytes);
  out_.exchange(per_token);
  out_.memory_kernel(logits * 2 * float_bytes);
  out_.memory_kernel(logits * 2 * float_bytes);
  out_.memory_kernel(logits * float_bytes);
  out_.exchange(per_token);
  out_.exchange(per_token);
  out_.memory_kernel(logits * 2 * float_bytes);
}

void Blocks::output_backward() {
  out_.set_block("output");
  const double logits = shard_.tokens * shard_.vocab;
  const auto input = out_.start(split_input());
  out_.memory_kernel(logits * 2 * float_bytes);
  out_.memory_kernel(logits * (float_bytes + element_bytes));
  enter_backward(shard_.vocab, input);
}

}  // namespace rankcast::generator
