#include "workload/generator/totals.h"

#include <algorithm>

#include "workload/generator/shard.h"

namespace rankcast::generator {
namespace {

/// Adam's two moments and the master weight, in 32 bits.
constexpr double optimizer_bytes = 12;

/// Matrix products only, with attention over the whole sequence, as Megatron-LM and PaLM count.
double model_flops_per_token(const Setup& one_gpu) {
  const Model& model = one_gpu.model;
  const Shard whole = make_shard(one_gpu, 0);
  const double attention =
      whole.hidden * 2 * (whole.query_width + whole.key_width) + 2 * whole.seq * whole.query_width;
  const double router = model.experts > 1 ? whole.hidden * static_cast<double>(model.experts) : 0;
  const double mlp =
      (model.gated ? 3 : 2) * whole.hidden * whole.ffn * static_cast<double>(model.top_k);
  return 6 * (static_cast<double>(model.layers) * (attention + router + mlp) +
              whole.hidden * whole.vocab);
}

/// The bytes that one layer keeps for its backward pass (Korthikanti et al., arXiv 2205.05198).
double layer_activations(const Setup& setup, const Shard& shard, bool keeps_scores) {
  const bool gated = setup.model.gated;
  const double masks = gated ? 0 : 2;
  const double between_blocks = shard.norm_tokens * shard.hidden * (4 * element_bytes + masks);
  const double attention = shard.tokens * 2 * (shard.query_width + shard.key_width);
  const double dispatched = setup.model.experts > 1 ? shard.hidden : 0;
  const double mlp = shard.routed_tokens * ((gated ? 3 : 2) * shard.ffn + dispatched);
  const double scores = shard.scores * (gated ? element_bytes : 2 * element_bytes + 1);
  return between_blocks + (attention + mlp) * element_bytes +
         (keeps_scores && !setup.model.flash ? scores : 0);
}

/// The peak over the stage's schedule, with the layer that is being recomputed.
double stage_activations(const Setup& setup, const Shard& shard, std::int64_t stage) {
  const bool full = setup.recompute == Recompute::full;
  const double kept = full ? shard.norm_tokens * shard.hidden * element_bytes
                           : layer_activations(setup, shard, setup.recompute == Recompute::none);
  const double logits = shard.tokens * shard.vocab * 4;
  double held = 0;
  double peak = 0;
  for (const Pass& pass : schedule_passes(setup.pipeline, stage)) {
    const double bytes = kept * static_cast<double>(setup.layers_at(pass.position)) +
                         (pass.position == setup.last_position() ? logits : 0);
    held += pass.forward ? bytes : -bytes;
    peak = std::max(peak, held);
  }
  return peak + layer_activations(setup, shard, true) - kept;
}

TrainingStep stage_memory(const Setup& setup, const Shard& shard, std::int64_t stage) {
  const TransformerOptions& options = setup.options;
  const Parameters held = parameters_of_stage(setup, shard, stage);
  const auto replicas = static_cast<double>(setup.replicas());
  const double owned = (held.dense + held.expert * static_cast<double>(options.ep)) / replicas;
  double weights = held.total();
  double gradients = held.total();
  if (options.fsdp) {
    // The layer at work and the next one are gathered.
    weights = std::min(weights, owned + 2 * shard.layer.total());
    gradients = std::min(gradients, owned + shard.layer.total());
  }
  const double optimized = options.fsdp || options.distributed_optimizer ? owned : held.total();
  return {.weight_memory = checked_bytes(weights * element_bytes),
          .gradient_memory = checked_bytes(gradients * element_bytes),
          .optimizer_memory = checked_bytes(optimized * optimizer_bytes),
          .activation_memory = checked_bytes(stage_activations(setup, shard, stage))};
}

}  // namespace

TrainingStep describe_step(const Setup& setup) {
  const Shard busiest = make_shard(setup, 0);
  TrainingStep step;
  for (std::int64_t stage = 0; stage < setup.pipeline.stages; ++stage) {
    const TrainingStep candidate = stage_memory(setup, busiest, stage);
    step = candidate.memory() > step.memory() ? candidate : step;
  }
  const Setup whole{.model = setup.model};
  step.parameters = checked_bytes(parameters_at(whole, make_shard(whole, 0), 0).total()).count();
  step.tokens = setup.global_batch * setup.model.seq;
  step.model_flops = static_cast<double>(step.tokens) * model_flops_per_token(whole);
  return step;
}

}  // namespace rankcast::generator
