#include "workload/generator/setup/families.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/text.h"

namespace rankcast::generator {
namespace {

void as_llama(const ConfigKeys& /*keys*/, Model& /*model*/) {}

void as_gpt(const ConfigKeys& keys, Model& model) {
  model.style = {.tied = keys.is_on({"tie_word_embeddings"}, true)};
}

void as_neox(const ConfigKeys& /*keys*/, Model& model) {
  model.style = {.dropout = false, .rotary = true, .tied = model.style.tied, .flash = true};
}

void as_nemotron(const ConfigKeys& /*keys*/, Model& model) {
  model.style.mlp = Mlp::relu2;
  model.style.norm_bias = true;
}

void as_qwen2(const ConfigKeys& keys, Model& model) {
  model.style.qkv_bias = keys.is_on({"qkv_bias"}, true);
}

void with_qk_norm(const ConfigKeys& /*keys*/, Model& model) { model.style.qk_norm = true; }

void as_gemma(const ConfigKeys& keys, Model& model) {
  model.style.mlp = Mlp::geglu;
  model.style.tied = keys.is_on({"tie_word_embeddings"}, true);
}

void window_all_but_each(std::int64_t period, Model& model) {
  if (model.local_pattern.empty() && period > 0) {
    model.local_pattern.assign(static_cast<std::size_t>(period), true);
    model.local_pattern.back() = false;
  }
}

void as_gemma2(const ConfigKeys& keys, Model& model) {
  as_gemma(keys, model);
  window_all_but_each(2, model);
}

void as_gemma3(const ConfigKeys& keys, Model& model) {
  as_gemma(keys, model);
  model.style.qk_norm = true;
  // Its published files leave out what equals the library's default.
  model.vocab = keys.size({"vocab_size"}, 262'208);
  model.heads = keys.size({"num_attention_heads"}, 8);
  model.kv_heads = keys.size({"num_key_value_heads"}, 4);
  model.head_size = keys.size({"head_dim"}, 256);
  window_all_but_each(keys.size({"sliding_window_pattern"}, 6, most_layers), model);
}

void as_gpt_oss(const ConfigKeys& /*keys*/, Model& model) {
  model.style.qkv_bias = model.style.bias = true;
  window_all_but_each(2, model);
}

void as_llama4(const ConfigKeys& keys, Model& model) {
  model.experts.ffn = model.experts.shared_ffn = model.ffn;
  model.ffn = keys.size({"intermediate_size_mlp"}, model.ffn);
  model.window = keys.size({"attention_chunk_size"});
  model.window_is_chunk = true;
  window_all_but_each(4, model);
}

void as_gelu_block(const ConfigKeys& keys, Model& model) {
  as_neox(keys, model);
  model.style.tied = keys.is_on({"tie_word_embeddings"}, true);
}

void as_arcee(const ConfigKeys& /*keys*/, Model& model) { model.style.mlp = Mlp::relu2; }

/// Its xIELU costs what any activation without a gate does.
void as_apertus(const ConfigKeys& keys, Model& model) {
  as_arcee(keys, model);
  model.style.qk_norm = true;
}

void as_ernie(const ConfigKeys& keys, Model& model) {
  model.style.qkv_bias = model.style.bias = keys.is_on({"use_bias"}, false);
  model.style.tied = keys.is_on({"tie_word_embeddings"}, true);
}

void as_exaone(const ConfigKeys& /*keys*/, Model& model) {
  model.style.qk_norm = true;
  window_all_but_each(4, model);
}

void as_glm(const ConfigKeys& keys, Model& model) {
  model.style.qkv_bias = keys.is_on({"attention_bias"}, true);
}

void with_layer_norms(const ConfigKeys& keys, Model& model) {
  model.style.norm_bias = true;
  model.style.qkv_bias = keys.is_on({"use_qkv_bias"}, model.style.qkv_bias);
}

constexpr bool with_experts = true;

constexpr Family families[] = {
    {"apertus", as_apertus},
    {"arcee", as_arcee},
    {"deepseek_v2", as_llama, with_experts},
    {"deepseek_v3", as_llama, with_experts},
    {"dots1", with_qk_norm, with_experts},
    {"ernie4_5", as_ernie},
    {"ernie4_5_moe", as_ernie, with_experts},
    {"exaone4", as_exaone},
    {"gemma", as_gemma},
    {"gemma2", as_gemma2},
    {"gemma3_text", as_gemma3},
    {"glm", as_glm},
    {"glm4", as_glm},
    {"glm4_moe", as_llama, with_experts},
    {"glm4_moe_lite", as_llama, with_experts},
    {"gpt2", as_gpt},
    {"gpt_neox", as_neox},
    {"gpt_oss", as_gpt_oss, with_experts},
    {"granite", as_llama},
    {"granitemoe", as_llama, with_experts},
    {"granitemoeshared", as_llama, with_experts},
    {"helium", as_llama},
    {"hunyuan_v1_dense", with_qk_norm},
    {"kimi_k2", as_llama, with_experts},
    {"llama", as_llama},
    {"llama4_text", as_llama4, with_experts},
    {"mimo", as_qwen2},
    {"minimax_m2", with_qk_norm, with_experts},
    {"ministral", as_llama},
    {"ministral3", as_llama},
    {"mistral", as_llama},
    {"mixtral", as_llama, with_experts},
    {"nemotron", as_nemotron},
    {"olmo", as_llama},
    {"olmo2", with_qk_norm},
    {"olmo3", with_qk_norm},
    {"olmoe", with_qk_norm, with_experts},
    {"phi3", as_llama},
    {"phimoe", with_layer_norms, with_experts},
    {"qwen2", as_qwen2},
    {"qwen2_5_vl_text", as_qwen2},
    {"qwen2_moe", as_qwen2, with_experts},
    {"qwen2_vl_text", as_qwen2},
    {"qwen3", with_qk_norm},
    {"qwen3_moe", with_qk_norm, with_experts},
    {"qwen3_vl_moe_text", with_qk_norm, with_experts},
    {"qwen3_vl_text", with_qk_norm},
    {"seed_oss", as_llama},
    {"smollm3", as_llama},
    {"stablelm", with_layer_norms},
    {"starcoder2", as_gelu_block},
};

}  // namespace

const Family& family_of(const Config& config, const Config& root) {
  const Config* stated = config.find("model_type");
  const Config& type = stated != nullptr ? *stated : root.at("model_type");
  for (const Family& family : families) {
    if (family.model_type == type.text() || family.model_type == type.text() + "_text") {
      return family;
    }
  }
  std::vector<std::string_view> known;
  std::ranges::transform(families, std::back_inserter(known), &Family::model_type);
  refuse(type.place, fmt::format("the architecture {} is not modelled", quote(type.text())),
         fmt::format("describe the nearest transformer with flags such as --layers and --hidden, "
                     "or give one of {}",
                     fmt::join(known, ", ")));
}

}  // namespace rankcast::generator
