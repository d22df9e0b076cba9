#include "workload/generator/setup/shard.h"

#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

double part_of(std::int64_t whole, std::int64_t parts) {
  return real(divide_rounding_up(whole, parts));
}

double norm_parameters(const Model& model) {
  return real(model.hidden) * (model.style.norm_bias ? 2 : 1);
}

double mlp_parameters(const Model& model, double ffn) {
  const double hidden = real(model.hidden);
  const double gates = model.style.gates();
  return (gates + 1) * hidden * ffn + (model.style.bias && ffn > 0 ? gates * ffn + hidden : 0);
}

/// `expert` counts the routed experts, of which there are `experts`.
Parameters layer_parameters(const Model& model, const Widths& widths, const LayerSpec& layer,
                            double experts) {
  const double hidden = real(model.hidden);
  const BlockStyle& style = model.style;
  Parameters parameters{2 * norm_parameters(model) + attention_weights(model, widths) +
                        real(model.latent.query_rank + model.latent.kv_rank) +
                        (style.qkv_bias ? widths.qkv() : 0) + (style.bias ? hidden : 0) +
                        (style.qk_norm ? 2 * real(model.head_size) : 0)};
  if (layer.has_experts) {
    parameters += {hidden * real(model.experts.count) + mlp_parameters(model, widths.shared_ffn),
                   experts * mlp_parameters(model, widths.expert_ffn)};
  } else {
    parameters.dense += mlp_parameters(model, widths.ffn);
  }
  parameters.dense += layer.predicts ? 2 * hidden * hidden + 3 * norm_parameters(model) : 0;
  return parameters;
}

double embedding_parameters(const Model& model, const Widths& widths) {
  return real(model.hidden) * (widths.vocab + (model.style.rotary ? 0 : real(model.seq)));
}

}  // namespace

Widths widths_of(const Model& model, std::int64_t tp, std::int64_t etp) {
  const double heads = part_of(model.heads, tp);
  const double kv_heads = part_of(model.kv_heads, tp);
  return {.heads = heads,
          .kv_heads = kv_heads,
          .query = heads * real(model.key_size()),
          .key = kv_heads * real(model.key_size()),
          .value = kv_heads * real(model.value_size),
          .attended = heads * real(model.value_size),
          .latent = real(model.latent.query_rank + model.latent.kv_rank + model.latent.rope_size),
          .ffn = part_of(model.ffn, tp),
          .expert_ffn = part_of(model.experts.ffn, etp),
          .shared_ffn = part_of(model.experts.shared_ffn, tp),
          .vocab = part_of(model.vocab, tp)};
}

double attention_weights(const Model& model, const Widths& widths) {
  const double hidden = real(model.hidden);
  const LatentShape& latent = model.latent;
  if (latent.kv_rank == 0) {
    return hidden * (widths.qkv() + widths.attended);
  }
  return hidden * (widths.latent + widths.attended) +
         real(latent.query_rank > 0 ? latent.query_rank : model.hidden) * widths.query +
         real(latent.kv_rank) * widths.heads * real(model.head_size + model.value_size);
}

Shard make_shard(const Setup& setup, std::int64_t expert_position) {
  const Model& model = setup.model;
  const TransformerOptions& options = setup.options;
  Shard shard{.seq = part_of(model.seq, options.cp),
              .hidden = real(model.hidden),
              .widths = widths_of(model, options.tp, setup.etp)};
  shard.tokens = real(options.micro_batch) * shard.seq;
  shard.norm_tokens = shard.tokens / real(setup.sequence_parallel ? options.tp : 1);
  shard.scores = shard.widths.heads * shard.tokens * real(model.seq);
  shard.routes = route_tokens(setup, shard.norm_tokens, expert_position);
  return shard;
}

Parameters parameters_of(const Setup& setup, const Shard& shard, const Unit& unit) {
  const Model& model = setup.model;
  if (unit.kind == Unit::Kind::embedding) {
    return {embedding_parameters(model, shard.widths)};
  }
  if (unit.kind == Unit::Kind::output) {
    const double matrices = (model.style.tied ? 0 : 1) + (setup.copies_embedding() ? 1 : 0);
    return {norm_parameters(model) + matrices * shard.hidden * shard.widths.vocab};
  }
  const Parameters parameters = layer_parameters(model, shard.widths, unit.layer,
                                                 real(model.experts.count / setup.options.ep));
  return setup.experts_are_apart() ? parameters : Parameters{parameters.total()};
}

Parameters parameters_of_stage(const Setup& setup, const Shard& shard, std::int64_t stage) {
  Parameters parameters;
  for (const std::int64_t position : setup.schedule.positions_of(stage)) {
    for (const Unit& unit : setup.chunk(position)) {
      parameters += parameters_of(setup, shard, unit);
    }
  }
  return parameters;
}

double own_share(const Setup& setup, Parameters parameters) {
  return parameters.dense / real(setup.dense_replicas.shards) +
         parameters.expert / real(setup.expert_replicas.shards);
}

double gathered_element_bytes(const Setup& setup, const Unit& unit) {
  return unit.kind == Unit::Kind::layer ? setup.features.gathered_bytes : element_bytes;
}

std::int64_t parameters_of_model(const Model& model) {
  const Widths whole = widths_of(model, 1, 1);
  double count = embedding_parameters(model, whole) + norm_parameters(model) +
                 (model.style.tied ? 0 : real(model.hidden) * whole.vocab);
  for (std::int64_t layer = 0; layer < model.layers + model.prediction_layers; ++layer) {
    count += layer_parameters(model, whole, model.layer(layer), real(model.experts.count)).total();
  }
  return checked_bytes(count).count();
}

}  // namespace rankcast::generator
