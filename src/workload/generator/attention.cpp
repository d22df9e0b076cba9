#include <algorithm>
#include <cmath>

#include "workload/costs/compute_model.h"
#include "workload/generator/blocks.h"
#include "workload/generator/setup/checks.h"
#include "workload/read_options.h"

namespace rankcast::generator {
namespace {

constexpr int unfused_rotary_kernels = 4;
/// A window slides by this many keys over one tile of queries, which must visit them all.
constexpr double window_slide = 128;
/// Slicing the operands of a ring's step, and merging its result into the others'.
constexpr int ring_step_kernels = 6;
/// Of a ring's step: its send and receive, and keeping its streams in order.
constexpr double ring_step_launches = 4;

/// Softmax of queries times keys, times values, with the exchanges of context parallelism.
class Scores {
 public:
  Scores(Operators& ops, const LayerSpec& layer, bool forward)
      : ops_(ops),
        shard_(ops.shard),
        model_(ops.setup.model),
        layer_(layer),
        forward_(forward),
        cp_(ops.setup.options.cp) {}

  /// On the rank's own queries and all keys.
  void compute() { attend(shard_.widths.heads, shard_.seq, real(model_.seq)); }

  void exchange_and_compute() {
    const ContextExchange kind = ops_.setup.features.context_exchange;
    if (cp_ > 1 && kind == ContextExchange::ring) {
      over_ring();
    } else if (cp_ > 1 && kind == ContextExchange::alltoall) {
      over_heads();
    } else {
      ops_.script.exchange(keys_and_values(Collective::all_gather));
      compute();
      if (!forward_) {
        ops_.script.exchange(keys_and_values(Collective::reduce_scatter));
      }
    }
  }

 private:
  [[nodiscard]] Exchange keys_and_values(Collective collective) const {
    return {collective, Axis::context,
            real(cp_) * shard_.tokens * (shard_.widths.key + shard_.widths.value) * element_bytes,
            "keys and values"};
  }

  /// Keys and values pass round the ring while the rank works on those that it has, which is the
  /// traffic of an all-gather. Their gradients follow them, as in a reduce-scatter.
  void over_ring() {
    Script& script = ops_.script;
    const auto step = [&] {
      attend(shard_.widths.heads, shard_.seq, shard_.seq);
      ops_.memory_kernel(3 * shard_.tokens * element_bytes *
                             (forward_ ? shard_.widths.attended : shard_.widths.qkv()) /
                             ring_step_kernels,
                         ring_step_kernels);
      script.host_work(ring_step_launches);
    };
    const Started keys = script.start(keys_and_values(Collective::all_gather));
    for (std::int64_t i = 1; i < cp_; ++i) {
      step();
    }
    script.wait(keys);
    const Started sums =
        forward_ ? Started() : script.start(keys_and_values(Collective::reduce_scatter));
    step();
    script.wait(sums);
  }

  /// Each rank trades a part of the sequence in all heads for the whole sequence in a few.
  void over_heads() {
    const Widths& widths = shard_.widths;
    const double repeats = std::max(1.0, real(cp_) / widths.kv_heads);
    const double inputs = widths.query + repeats * (widths.key + widths.value);
    const auto trade = [&](double width) {
      const double bytes = shard_.tokens * width * element_bytes;
      ops_.memory_kernel(2 * bytes, 2);  // Reordered on both sides.
      ops_.script.exchange({Collective::alltoall, Axis::context, bytes, "heads"});
    };
    trade(forward_ ? inputs : widths.attended);
    attend(widths.heads / real(cp_), real(model_.seq), real(model_.seq));
    trade(forward_ ? widths.attended : inputs);
  }

  /// Ranks take balanced parts of the sequence, so each sees an equal share of the mask.
  void attend(double heads, double queries, double keys) {
    if (!model_.style.flash) {
      attend_unfused(heads * real(ops_.setup.options.micro_batch), queries, keys);
      return;
    }
    const Features& features = ops_.setup.features;
    Kernel kernel = attention_kernel(
        {.batch = ops_.setup.options.micro_batch,
         .heads = std::llround(heads),
         .kv_heads = std::llround(std::ceil(heads * shard_.widths.kv_heads / shard_.widths.heads)),
         .queries = std::llround(queries),
         .keys = std::llround(keys),
         .key_size = model_.key_size(),
         .value_size = model_.value_size,
         .visible_keys = model_.visible_keys(layer_) * keys / real(model_.seq),
         .type = features.attention_type},
        !forward_);
    kernel.speed = features.attention_speed;
    if (layer_.is_local && !model_.window_is_chunk) {
      kernel.speed =
          std::max(min_kernel_speed, kernel.speed / (1 + window_slide / real(model_.window)));
    }
    if (features.attention_type != NumberType::bf16) {
      const double width = forward_ ? shard_.widths.qkv() : shard_.widths.attended;
      ops_.memory_kernel(shard_.tokens * width * (element_bytes + 1));
    }
    ops_.script.launch(kernel);
  }

  void attend_unfused(double batch, double queries, double keys) {
    const double scores = batch * queries * keys;
    const auto multiply = [&](double rows, double inputs, double outputs) {
      const Linear linear{rows, inputs, outputs, batch, false};
      if (forward_) {
        ops_.product(linear);
      } else {
        ops_.input_gradient(linear);
        ops_.product({inputs, rows, outputs, batch, false});
      }
    };
    multiply(queries, real(model_.key_size()), keys);
    ops_.memory_kernel((forward_ ? 2 : 3) * scores * element_bytes);  // Scale, mask and softmax.
    ops_.memory_kernel(model_.style.dropout ? scores * (2 * element_bytes + 1) : 0);
    multiply(queries, keys, real(model_.value_size));
    // Transpose.
    ops_.memory_kernel(forward_ ? 2 * shard_.tokens * shard_.widths.attended * element_bytes : 0);
  }

  Operators& ops_;
  const Shard& shard_;
  const Model& model_;
  LayerSpec layer_;
  bool forward_;
  std::int64_t cp_;
};

/// The products that lead to queries, keys and values.
struct Projections {
  explicit Projections(const Operators& ops) {
    const Model& model = ops.setup.model;
    const Shard& shard = ops.shard;
    first = {shard.tokens, shard.hidden, shard.widths.qkv()};
    gathered_width = shard.hidden;
    if (model.latent.kv_rank > 0) {
      const bool compresses_queries = model.latent.query_rank > 0;
      compress = {shard.norm_tokens, shard.hidden, shard.widths.latent};
      first = {shard.tokens, compresses_queries ? real(model.latent.query_rank) : shard.hidden,
               shard.widths.query};
      expand = {shard.tokens, real(model.latent.kv_rank),
                shard.widths.heads * real(model.head_size + model.value_size)};
      gathered_width = shard.widths.latent + (compresses_queries ? 0 : shard.hidden);
    }
  }

  [[nodiscard]] bool is_latent() const { return compress.rows > 0; }

  Linear compress;
  Linear first;   ///< Under latent attention, only to queries.
  Linear expand;  ///< From the latent to keys and values.
  double gathered_width = 0;
};

void positions_and_norms(Operators& ops, bool forward) {
  const BlockStyle& style = ops.setup.model.style;
  const double bytes =
      ops.shard.tokens * (ops.shard.widths.query + ops.shard.widths.key) * element_bytes;
  if (style.qk_norm) {
    forward ? ops.norm_forward(bytes) : ops.norm_backward(bytes);
  }
  ops.fusible_kernel(style.rotary ? 2 * bytes : 0, unfused_rotary_kernels);
}

Linear attention_output(const Shard& shard) {
  return {shard.tokens, shard.widths.attended, shard.hidden};
}

}  // namespace

void attention_forward(Operators& ops, const LayerSpec& layer, Parts parts) {
  const Shard& shard = ops.shard;
  const Projections projections(ops);
  if (parts.has(Part::norm)) {
    ops.norm_forward(shard.residual_bytes());
  }
  if (projections.is_latent() && parts.has(Part::qkv)) {
    ops.linear_forward(projections.compress);
    ops.norm_forward(shard.norm_tokens * shard.widths.latent * element_bytes);
  }
  if (parts.has(projections.is_latent() ? Part::latent_up : Part::qkv)) {
    ops.enter_forward(projections.first, projections.gathered_width);
    if (projections.is_latent()) {
      ops.product(projections.expand);
    }
    positions_and_norms(ops, true);
  }
  if (parts.is_whole_layer()) {
    Scores(ops, layer, true).exchange_and_compute();
    ops.leave_forward(attention_output(shard));
    ops.residual_forward();
    return;
  }
  if (parts.has(Part::scores)) {
    Scores(ops, layer, true).compute();
  }
  if (parts.has(Part::attention_out)) {
    ops.linear_forward(attention_output(shard));
  }
}

void attention_backward(Operators& ops, const LayerSpec& layer) {
  const Shard& shard = ops.shard;
  const Projections projections(ops);
  ops.dropout_backward();
  const Started input = ops.leave_backward(attention_output(shard), projections.gathered_width);
  Scores(ops, layer, false).exchange_and_compute();
  const double gradients = shard.tokens * shard.widths.qkv() * element_bytes;
  ops.memory_kernel(projections.is_latent() ? 0 : 2 * gradients);  // Joins the three.
  positions_and_norms(ops, false);
  ops.memory_kernel(ops.setup.model.style.qkv_bias ? gradients : 0);
  if (projections.is_latent()) {
    ops.linear_backward(projections.expand);
  }
  ops.enter_backward(projections.first, projections.gathered_width, input);
  if (projections.is_latent()) {
    ops.norm_backward(shard.norm_tokens * shard.widths.latent * element_bytes);
    ops.linear_backward(projections.compress);
  }
  ops.opening_backward();
}

}  // namespace rankcast::generator
