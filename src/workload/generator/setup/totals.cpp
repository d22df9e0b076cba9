#include "workload/generator/setup/totals.h"

#include <algorithm>
#include <vector>

#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/flops.h"

namespace rankcast::generator {
namespace {

constexpr double master_weight_bytes = 4;
/// The logits and their gradient. A loss that is not fused also keeps them in 32 bits.
constexpr double logit_bytes = 2 * element_bytes;
constexpr double float_bytes = 4;
/// The CUDA context, the libraries' workspaces and NCCL's buffers.
constexpr double driver_memory = 1.5 * (1 << 30);
/// What the allocator cannot avoid wasting of what comes and goes. With room to spare it keeps
/// more.
constexpr double allocator_slack = 0.03;

double kept_by_attention(const Setup& setup, const Shard& shard, Parts recomputed) {
  const Model& model = setup.model;
  const Widths& widths = shard.widths;
  const Scaling& scaling = setup.features.scaling;
  const double narrow_copy = scaling.is_narrow() ? scaling.element_bytes() : 0;
  // A norm keeps a copy of the queries and keys, and so does a rotation that is not fused.
  const int copies = (model.style.qk_norm ? 1 : 0) +
                     (model.style.rotary && !setup.features.fused_elementwise ? 1 : 0);
  double heads = widths.qkv() + copies * (widths.query + widths.key);
  if (model.latent.kv_rank > 0) {
    // The values are a view that keeps the keys' product alive too.
    heads = recomputed.has(Part::latent_up) ? 0 : heads + widths.value;
  }
  const double score_bytes = model.style.dropout ? 2 * element_bytes + 1 : element_bytes;
  return shard.tokens * (heads * element_bytes + widths.attended * (element_bytes + narrow_copy)) +
         shard.norm_tokens * widths.latent * (element_bytes + scaling.element_bytes()) +
         (model.style.flash || recomputed.has(Part::scores) ? 0 : shard.scores * score_bytes);
}

double kept_by_mlp(const Setup& setup, double units, Parts recomputed) {
  const double halves =
      (recomputed.has(Part::mlp_gate) ? 0 : 1) + (recomputed.has(Part::mlp_up) ? 0 : 1);
  const double gates = setup.model.style.gates();
  // Unless the activation is fused, it also keeps the activated gate.
  const double activated = setup.features.scaling.element_bytes() +
                           (setup.features.fused_elementwise ? 0 : (gates - 1) * element_bytes);
  return units * (gates * halves / 2 * setup.features.kept_bytes +
                  (recomputed.has(Part::mlp_activation) ? 0 : activated));
}

double kept_by_experts(const Setup& setup, const Shard& shard, Parts recomputed) {
  if (recomputed.has(Part::experts)) {
    return 0;
  }
  const double rows = shard.routes.routed_tokens;
  return rows * shard.hidden * setup.features.scaling.element_bytes() +
         kept_by_mlp(
             setup, rows * shard.widths.expert_ffn,
             recomputed.has(Part::expert_activation) ? Parts{Part::mlp_activation} : Parts()) +
         kept_by_mlp(setup, shard.tokens * shard.widths.shared_ffn, {});
}

struct ChunkActivations {
  double kept = 0;     ///< For each micro-batch in flight.
  double working = 0;  ///< More while one of its layers runs backward.
};

ChunkActivations activations_of(const Setup& setup, const Shard& shard, std::int64_t position) {
  ChunkActivations chunk;
  for (const Unit& unit : setup.chunk(position)) {
    if (unit.kind == Unit::Kind::output || unit.layer.predicts) {
      chunk.kept += shard.tokens * shard.widths.vocab *
                    (logit_bytes + (setup.features.fused_loss ? 0 : float_bytes));
    }
    if (unit.kind == Unit::Kind::layer) {
      const double kept =
          unit.is_offloaded ? 0 : kept_activations(setup, shard, unit.layer, unit.recomputed);
      chunk.kept += kept;
      chunk.working =
          std::max(chunk.working, kept_activations(setup, shard, unit.layer, {}) - kept);
    }
  }
  return chunk;
}

/// The peak over the stage's schedule.
double stage_activations(const Setup& setup, const Shard& shard, std::int64_t stage) {
  std::vector<double> kept;
  double working = 0;
  for (const std::int64_t position : setup.schedule.positions_of(stage)) {
    const ChunkActivations chunk = activations_of(setup, shard, position);
    kept.push_back(chunk.kept);
    working = std::max(working, chunk.working);
  }
  // Every schedule is steady by then, and repeats itself with further micro-batches.
  PipelineSchedule schedule = setup.schedule;
  schedule.pipeline.micro_batches =
      std::min(schedule.pipeline.micro_batches, 4 * schedule.pipeline.stages);
  double held = 0;
  double peak = 0;
  for (const ScheduledPass& entry : schedule.passes_of(stage)) {
    // Weight gradients need the products' inputs and their outputs' gradients: about half.
    const double change = entry.work == PassWork::forward    ? 1
                          : entry.work == PassWork::backward ? -1
                                                             : -0.5;
    held += change * kept[static_cast<std::size_t>(entry.pass.chunk)];
    // The second pass of a pair frees a layer as the first fills one.
    peak = entry.is_paired ? peak : std::max(peak, held);
  }
  return peak + working;
}

/// Narrow products need each weight in two layouts. Those replace the 16-bit weight if the
/// optimizer's output is gathered narrow, and are made afresh for each use under FSDP.
double weight_element_bytes(const Setup& setup, const Unit& unit) {
  const Features& features = setup.features;
  if (unit.kind != Unit::Kind::layer || !features.scaling.is_narrow() ||
      features.gathers_each_pass) {
    return element_bytes;
  }
  return 2 * features.scaling.element_bytes() +
         (features.gathered_bytes < element_bytes ? 0 : element_bytes);
}

TrainingStep stage_memory(const Setup& setup, const Shard& shard, std::int64_t stage) {
  const Features& features = setup.features;
  Parameters held;
  double weights = 0;
  double largest_layer = 0;
  double scratch_gradients = 0;
  double output_matrix = 0;
  for (const std::int64_t position : setup.schedule.positions_of(stage)) {
    for (const Unit& unit : setup.chunk(position)) {
      const Parameters own = parameters_of(setup, shard, unit);
      held += own;
      weights += own.total() * weight_element_bytes(setup, unit);
      if (unit.kind == Unit::Kind::layer) {
        largest_layer = std::max(largest_layer, own.total());
        scratch_gradients = std::max(scratch_gradients, own.dense);
      } else if (unit.kind == Unit::Kind::output) {
        output_matrix = shard.hidden * shard.widths.vocab;
      }
    }
  }
  const double owned = features.shards_optimizer ? own_share(setup, held) : held.total();
  double gradients = held.total();
  if (features.gathers_each_pass) {
    // The layer at work and the next one are gathered.
    weights = std::min(weights, (owned + 2 * largest_layer) * features.gathered_bytes);
    gradients = std::min(gradients, owned + largest_layer);
    scratch_gradients = 0;  // That layer's gradient is counted already.
  }
  const double activations = stage_activations(setup, shard, stage);
  // A weight's gradient is made in 16 bits before it is added to the step's.
  const double buffers = (scratch_gradients + output_matrix) * element_bytes;
  return {
      .weight_memory = checked_bytes(weights),
      .gradient_memory = checked_bytes(gradients * features.gradient_bytes),
      .optimizer_memory = checked_bytes(owned * (master_weight_bytes + 2 * features.moment_bytes)),
      .activation_memory = checked_bytes(activations),
      .other_memory = checked_bytes(buffers),
      .reserve_memory = checked_bytes(driver_memory + allocator_slack * (activations + buffers))};
}

}  // namespace

// For GPT's block, these are the formulas of Korthikanti et al. (arXiv 2205.05198).
double kept_activations(const Setup& setup, const Shard& shard, const LayerSpec& layer,
                        Parts recomputed) {
  if (recomputed.is_whole_layer()) {
    return shard.residual_bytes();
  }
  // Each of the two blocks keeps its norm's input and output, and its dropout's mask. A norm that
  // is not fused works on a 32-bit copy.
  const double normed =
      setup.features.scaling.element_bytes() + (setup.features.fused_elementwise ? 0 : float_bytes);
  const double block_bytes = element_bytes + (recomputed.has(Part::norm) ? 0 : normed) +
                             (setup.model.style.dropout ? 1 : 0);
  return 2 * shard.norm_tokens * shard.hidden * block_bytes +
         kept_by_attention(setup, shard, recomputed) +
         (layer.has_experts ? kept_by_experts(setup, shard, recomputed)
                            : kept_by_mlp(setup, shard.tokens * shard.widths.ffn, recomputed));
}

TrainingStep describe_step(const Setup& setup) {
  const Shard busiest = make_shard(setup, 0);
  TrainingStep step;
  for (std::int64_t stage = 0; stage < setup.options.pp; ++stage) {
    const TrainingStep candidate = stage_memory(setup, busiest, stage);
    step = candidate.memory() > step.memory() ? candidate : step;
  }
  step.parameters = parameters_of_model(setup.model);
  step.tokens = setup.global_batch * setup.model.seq;
  step.model_flops = real(step.tokens) * model_flops_per_token(setup.model, false);
  step.causal_model_flops = real(step.tokens) * model_flops_per_token(setup.model, true);
  return step;
}

}  // namespace rankcast::generator
