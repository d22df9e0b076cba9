#include "workload/generator/blocks.h"

namespace rankcast::generator {
namespace {

constexpr double float_bytes = 4;
/// Saving and restoring the random state around a recomputed region, in launches.
constexpr double checkpoint_launches = 4;

/// Partial graphs hold attention, the router and dense MLPs, whose shapes never change.
void enter_block(Operators& ops, std::string_view name, bool is_in_partial_graph) {
  const CudaGraphs graphs = ops.setup.features.graphs;
  ops.script.set_block(name);
  ops.script.set_graphed(graphs == CudaGraphs::full);
  if (graphs == CudaGraphs::partial && is_in_partial_graph) {
    ops.script.host_work(checkpoint_launches);
    ops.script.set_graphed(true);
  }
}

void embedding_forward(Operators& ops) {
  enter_block(ops, "embedding", false);
  ops.memory_kernel(2 * ops.shard.activation_bytes());
  ops.script.exchange(ops.merged(ops.shard.hidden));
  ops.residual_forward();
}

void embedding_backward(Operators& ops) {
  const Shard& shard = ops.shard;
  enter_block(ops, "embedding", false);
  ops.memory_kernel(2 * shard.residual_bytes());
  ops.script.exchange(ops.gathered(shard.hidden));
  // A dense gradient of the whole table is cleared, filled and added to the step's.
  ops.memory_kernel(shard.widths.vocab * shard.hidden * 2 *
                        (element_bytes + ops.setup.features.gradient_bytes) +
                    shard.activation_bytes());
}

Linear output_matrix(const Shard& shard) {
  return {.rows = shard.tokens,
          .inputs = shard.hidden,
          .outputs = shard.widths.vocab,
          .is_narrow = false};
}

void output_forward(Operators& ops) {
  const Shard& shard = ops.shard;
  enter_block(ops, "output", false);
  ops.norm_forward(shard.residual_bytes());
  ops.enter_forward(output_matrix(shard), shard.hidden);
  const double logits = shard.tokens * shard.widths.vocab;
  const Exchange per_token{Collective::all_reduce, Axis::tensor, shard.tokens * float_bytes,
                           "loss"};
  if (ops.setup.features.fused_loss) {
    ops.memory_kernel(logits * element_bytes);
    ops.script.exchange(per_token);
    ops.memory_kernel(logits * 2 * float_bytes);
    return;
  }
  // Cross-entropy in 32 bits: convert and find the maximum; subtract, exponentiate and sum; divide.
  ops.memory_kernel(logits * (element_bytes + float_bytes));
  ops.memory_kernel(logits * float_bytes);
  ops.script.exchange(per_token);
  ops.memory_kernel(logits * 2 * float_bytes, 2);
  ops.memory_kernel(logits * float_bytes);
  ops.script.exchange(per_token);
  ops.script.exchange(per_token);
  ops.memory_kernel(logits * 2 * float_bytes);
}

void output_backward(Operators& ops) {
  const Shard& shard = ops.shard;
  enter_block(ops, "output", false);
  const double logits = shard.tokens * shard.widths.vocab;
  const Started input = ops.script.start(ops.gathered(shard.hidden));
  ops.memory_kernel(logits * 2 * float_bytes);
  if (!ops.setup.features.fused_loss) {
    ops.memory_kernel(logits * (float_bytes + element_bytes));
  }
  ops.enter_backward(output_matrix(shard), shard.hidden, input);
  ops.opening_backward();
}

void layer_forward(Operators& ops, const LayerSpec& layer, Parts parts) {
  enter_block(ops, "attention", true);
  attention_forward(ops, layer, parts);
  enter_block(ops, layer.has_experts ? "experts" : "mlp", true);
  if (parts.has(Part::norm)) {
    ops.norm_forward(ops.shard.residual_bytes());
  }
  layer.has_experts ? experts_forward(ops, parts) : ops.mlp_forward(ops.shard.widths.ffn, parts);
  if (parts.is_whole_layer()) {
    ops.residual_forward();
  }
}

void layer_backward(Operators& ops, const LayerSpec& layer) {
  enter_block(ops, layer.has_experts ? "experts" : "mlp", true);
  ops.dropout_backward();
  layer.has_experts ? experts_backward(ops) : ops.mlp_backward(ops.shard.widths.ffn);
  ops.opening_backward();
  enter_block(ops, "attention", true);
  attention_backward(ops, layer);
}

/// Joins the last hidden state with the next token's embedding.
Linear prediction_input(const Shard& shard) {
  return {shard.norm_tokens, 2 * shard.hidden, shard.hidden};
}

}  // namespace

void unit_forward(Operators& ops, const Unit& unit) {
  if (unit.kind != Unit::Kind::layer) {
    unit.kind == Unit::Kind::embedding ? embedding_forward(ops) : output_forward(ops);
    return;
  }
  if (unit.layer.predicts) {
    embedding_forward(ops);
    ops.norm_forward(2 * ops.shard.residual_bytes());
    ops.linear_forward(prediction_input(ops.shard));
  }
  ops.script.host_work(unit.recomputed.is_whole_layer() ? checkpoint_launches : 0);
  layer_forward(ops, unit.layer, Parts::all());
  if (unit.layer.predicts) {
    output_forward(ops);
  }
}

void unit_backward(Operators& ops, const Unit& unit) {
  if (unit.kind != Unit::Kind::layer) {
    unit.kind == Unit::Kind::embedding ? embedding_backward(ops) : output_backward(ops);
    return;
  }
  if (unit.layer.predicts) {
    output_backward(ops);
  }
  if (!unit.recomputed.empty()) {
    ops.script.host_work(checkpoint_launches);
    ops.script.set_recomputing(true);
    layer_forward(ops, unit.layer, unit.recomputed);
    ops.script.set_recomputing(false);
  }
  layer_backward(ops, unit.layer);
  if (unit.layer.predicts) {
    ops.linear_backward(prediction_input(ops.shard));
    ops.norm_backward(2 * ops.shard.residual_bytes());
    embedding_backward(ops);
  }
}

}  // namespace rankcast::generator
