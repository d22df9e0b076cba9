#include "workload/generator/setup/model.h"

#include <algorithm>
#include <optional>

#include "base/choice.h"
#include "base/error.h"
#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/model_config.h"

namespace rankcast::generator {
namespace {

/// GPT-2's vocabulary, padded as Megatron-LM pads it for eight tensor-parallel ranks.
constexpr std::int64_t default_vocab = 51'200;
constexpr std::int64_t most_prediction_layers = 16;

/// `otherwise` is zero if the flag has no default.
std::int64_t dimension(std::optional<std::int64_t> given, std::int64_t otherwise,
                       const std::string& flag, std::int64_t most = largest_dimension) {
  if (!given && otherwise == 0) {
    refuse(
        flag, "it is missing",
        "give --layers, --hidden, --heads and --seq, or a named model such as --model llama3-8b");
  }
  return in_range(given.value_or(otherwise), flag, most);
}

/// For a part of the model that zero leaves out.
void override_part(std::int64_t& size, std::optional<std::int64_t> given, const std::string& flag,
                   std::int64_t most = largest_dimension) {
  size = in_range(given.value_or(size), flag, most, 0);
}

std::int64_t stated_or(std::int64_t size, std::int64_t otherwise) {
  return size > 0 ? size : otherwise;
}

void complete_style(BlockStyle& style, const TransformerOptions& options) {
  if (options.gated && !style.rotary) {
    const bool flash = style.flash;
    style = BlockStyle::llama();
    style.flash = flash;
  }
  if (!options.mlp.empty()) {
    style.mlp = static_cast<Mlp>(choose(options.mlp, mlp_names, "--mlp"));
  }
  if (!options.attention.empty()) {
    constexpr std::array<std::string_view, 2> kinds{"unfused", "flash"};
    style.flash = choose(options.attention, kinds, "--attention") == 1;
  }
  style.tied = options.tied.value_or(style.tied);
  style.bias = options.bias.value_or(style.bias);
  style.qkv_bias = options.bias.value_or(style.qkv_bias);
  style.qk_norm = options.qk_norm.value_or(style.qk_norm);
}

void complete_attention(Model& model, const TransformerOptions& options) {
  const bool grouped = model.kv_heads != model.heads;
  model.heads = dimension(options.heads, model.heads, "--heads");
  model.kv_heads =
      dimension(options.kv_heads, grouped ? model.kv_heads : model.heads, "--kv-heads");
  if (!options.head_size && model.head_size == 0) {
    require_multiple(model.hidden, "--hidden", model.heads, "--heads");
  }
  model.head_size = dimension(
      options.head_size, stated_or(model.head_size, model.hidden / model.heads), "--head-size");
  model.value_size = stated_or(options.head_size ? 0 : model.value_size, model.head_size);
  require_multiple(model.heads, "--heads", model.kv_heads, "--kv-heads");

  override_part(model.latent.kv_rank, options.kv_rank, "--kv-rank");
  override_part(model.latent.query_rank, options.query_rank, "--query-rank");
  override_part(model.latent.rope_size, options.rope_size, "--rope-size");
  if (model.latent.kv_rank > 0) {
    model.kv_heads = model.heads;
  } else if (options.query_rank > 0 || options.rope_size > 0) {
    refuse(options.query_rank > 0 ? "--query-rank" : "--rope-size",
           "it belongs to latent attention, which this model lacks", "give --kv-rank too");
  } else {
    model.latent = {};
  }
}

void complete_window(Model& model, const TransformerOptions& options) {
  override_part(model.window, options.window, "--window");
  if (!options.full_every) {
    return;
  }
  if (model.window == 0) {
    refuse("--full-every", "no layer has a window", "give --window too");
  }
  model.local_pattern.assign(
      static_cast<std::size_t>(in_range(*options.full_every, "--full-every", most_layers)), true);
  model.local_pattern.back() = false;
}

void refuse_expert_flags(const TransformerOptions& options) {
  if (options.expert_ffn || options.shared_ffn > 0) {
    refuse(options.expert_ffn ? "--expert-ffn" : "--shared-ffn", "the model has no experts",
           "give more than one with --experts");
  }
}

void complete_routing_limit(ExpertShape& experts, const TransformerOptions& options) {
  if (options.expert_groups) {
    experts.groups = experts.top_groups = in_range(*options.expert_groups, "--expert-groups");
  }
  experts.top_groups =
      in_range(options.top_groups.value_or(experts.top_groups), "--top-groups", experts.groups);
  if (experts.count % experts.groups == 0 &&
      experts.count / experts.groups * experts.top_groups >= experts.top_k) {
    return;
  }
  if (options.expert_groups || options.top_groups) {
    require_multiple(experts.count, "--experts", experts.groups, "--expert-groups");
    refuse("--top-groups", "those groups hold fewer experts than --top-k", "allow more groups");
  }
  // The model's limit was stated for another number of experts.
  experts.groups = experts.top_groups = 1;
}

void complete_experts(Model& model, const TransformerOptions& options) {
  ExpertShape& experts = model.experts;
  const std::int64_t top_k = experts.count > 1 ? experts.top_k : 2;
  experts.count = in_range(options.experts.value_or(experts.count), "--experts", most_experts);
  experts.top_k =
      in_range(options.top_k.value_or(std::min(top_k, experts.count)), "--top-k", experts.count);
  if (experts.count == 1) {
    refuse_expert_flags(options);
  }
  override_part(experts.shared_ffn, options.shared_ffn, "--shared-ffn");
  override_part(experts.dense_layers, options.dense_layers, "--dense-layers");
  experts.every = in_range(options.expert_every.value_or(experts.every), "--expert-every");
  const bool has_dense =
      experts.dense_layers > 0 || experts.every > 1 || !experts.listed_dense.empty();
  experts.ffn =
      dimension(options.expert_ffn,
                stated_or(options.ffn && !has_dense ? 0 : experts.ffn, model.ffn), "--expert-ffn");
  complete_routing_limit(experts, options);
}

}  // namespace

LayerSpec Model::layer(std::int64_t index) const {
  if (index >= layers) {
    return {.has_experts = layer(layers - 1).has_experts, .predicts = true};
  }
  return {.has_experts = experts.count > 1 && index >= experts.dense_layers &&
                         (index + 1) % experts.every == 0 &&
                         std::ranges::count(experts.listed_dense, index) == 0,
          .is_local = window > 0 && window < seq &&
                      (local_pattern.empty() ||
                       local_pattern[static_cast<std::size_t>(index) % local_pattern.size()])};
}

double Model::visible_keys(const LayerSpec& layer) const {
  if (!layer.is_local) {
    return real(seq) / 2;
  }
  return window_is_chunk ? real(window) / 2 : real(window) * (1 - real(window) / real(2 * seq));
}

Model make_model(const TransformerOptions& options) {
  Model model = options.model.empty() ? Model() : read_model(options.model);
  model.layers = dimension(options.layers, model.layers, "--layers", most_layers);
  model.hidden = dimension(options.hidden, model.hidden, "--hidden");
  model.ffn = dimension(options.ffn, stated_or(model.ffn, 4 * model.hidden), "--ffn");
  complete_attention(model, options);
  model.vocab = dimension(options.vocab, stated_or(model.vocab, default_vocab), "--vocab");
  model.seq = dimension(options.seq, model.seq, "--seq");
  override_part(model.prediction_layers, options.mtp, "--mtp", most_prediction_layers);
  complete_style(model.style, options);
  complete_window(model, options);
  complete_experts(model, options);
  return model;
}

}  // namespace rankcast::generator
