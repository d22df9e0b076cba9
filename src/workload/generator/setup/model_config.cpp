#include "workload/generator/setup/model_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>
#include <iterator>

#include "base/choice.h"
#include "base/error.h"
#include "base/io/config.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/generator/setup/checks.h"

namespace rankcast::generator {
namespace {

struct NamedModel {
  std::string_view name;
  std::string_view json;
};

constexpr NamedModel named_models[] = {
#include "named_models.inc"
};

/// A configuration gives the longest context, which is seldom the length of pre-training.
constexpr std::int64_t longest_default_seq = 8192;

/// Reads the first of several spellings that has a value.
class ConfigKeys {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit ConfigKeys(const Config& map) : map_(map) {}

  [[nodiscard]] const Config* find(Names names) const {
    for (const std::string_view name : names) {
      if (const Config* value = map_.find(name); value && value->shape != Config::Shape::null) {
        return value;
      }
    }
    return nullptr;
  }
  [[nodiscard]] std::int64_t size(Names names, std::int64_t otherwise = 0,
                                  std::int64_t most = largest_dimension) const {
    const Config* value = find(names);
    return value != nullptr ? value->integer(0, most) : otherwise;
  }
  [[nodiscard]] std::int64_t required(Names names, std::int64_t most = largest_dimension) const {
    const Config* value = find(names);
    return (value != nullptr ? *value : map_.at(*names.begin())).integer(1, most);
  }
  [[nodiscard]] bool is_on(Names names, bool otherwise) const {
    const Config* value = find(names);
    return value != nullptr ? value->boolean() : otherwise;
  }

 private:
  const Config& map_;
};

// What each family has without a key that says so, or under keys of its own.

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

struct Family {
  std::string_view model_type;
  void (*adjust)(const ConfigKeys&, Model&);
};

constexpr std::array<Family, 25> families{{
    {"deepseek_v2", as_llama},  {"deepseek_v3", as_llama},  {"gemma", as_gemma},
    {"gemma2", as_gemma2},      {"gemma3_text", as_gemma3}, {"glm4_moe", as_llama},
    {"gpt2", as_gpt},           {"gpt_neox", as_neox},      {"gpt_oss", as_gpt_oss},
    {"granite", as_llama},      {"kimi_k2", as_llama},      {"llama", as_llama},
    {"llama4_text", as_llama4}, {"mistral", as_llama},      {"mixtral", as_llama},
    {"nemotron", as_nemotron},  {"olmo", as_llama},         {"olmo2", with_qk_norm},
    {"olmoe", with_qk_norm},    {"phi3", as_llama},         {"qwen2", as_qwen2},
    {"qwen2_moe", as_qwen2},    {"qwen3", with_qk_norm},    {"qwen3_moe", with_qk_norm},
    {"smollm3", as_llama},
}};

const Family& family_of(const Config& config, const Config& root) {
  const Config* stated = config.find("model_type");
  const Config& type = stated != nullptr ? *stated : root.at("model_type");
  const std::string name = type.text() + (stated == nullptr ? "_text" : "");
  for (const Family& family : families) {
    if (family.model_type == name || family.model_type == type.text()) {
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

void read_windows(const ConfigKeys& keys, Model& model) {
  model.window = keys.is_on({"use_sliding_window"}, true) ? keys.size({"sliding_window"}) : 0;
  if (const Config* types = keys.find({"layer_types"})) {
    constexpr std::array<std::string_view, 3> known{"full_attention", "sliding_attention",
                                                    "chunked_attention"};
    for (const Config& type : types->items()) {
      if (std::ranges::count(known, type.text()) == 0) {
        refuse(type.place, fmt::format("a layer of type {} is not modelled", quote(type.text())),
               "describe the nearest transformer with flags such as --layers and --hidden");
      }
      model.local_pattern.push_back(type.text() != known[0]);
    }
  } else if (const std::int64_t full = keys.size({"max_window_layers"}); model.window > 0) {
    for (std::int64_t layer = 0; full > 0 && layer < model.layers; ++layer) {
      model.local_pattern.push_back(layer >= full);
    }
  }
}

void read_latent(const ConfigKeys& keys, Model& model) {
  if (keys.size({"kv_lora_rank"}) > 0) {
    model.latent = {keys.size({"q_lora_rank"}), keys.size({"kv_lora_rank"}),
                    keys.size({"qk_rope_head_dim"})};
    model.head_size = keys.required({"qk_nope_head_dim"});
    model.value_size = keys.required({"v_head_dim"});
  }
}

ExpertShape read_experts(const ConfigKeys& keys) {
  const std::int64_t count =
      keys.size({"n_routed_experts", "num_local_experts", "num_experts"}, 1, most_experts);
  if (count <= 1) {
    return {};
  }
  const auto at_least_one = [&](ConfigKeys::Names names) {
    return std::max<std::int64_t>(1, keys.size(names));
  };
  const std::int64_t ffn = keys.size({"moe_intermediate_size"});
  ExpertShape experts{
      .count = count,
      .top_k = keys.required({"num_experts_per_tok", "experts_per_token"}, count),
      .ffn = ffn,
      .shared_ffn =
          keys.size({"shared_expert_intermediate_size"}, keys.size({"n_shared_experts"}) * ffn),
      .groups = at_least_one({"n_group"}),
      .top_groups = std::min(at_least_one({"topk_group"}), at_least_one({"n_group"})),
      .dense_layers = keys.size({"first_k_dense_replace"}),
      .every =
          at_least_one({"interleave_moe_layer_step", "decoder_sparse_step", "moe_layer_freq"})};
  if (const Config* listed = keys.find({"mlp_only_layers"})) {
    for (const Config& layer : listed->items()) {
      experts.listed_dense.push_back(layer.integer(0, most_layers));
    }
  }
  return experts;
}

Model model_from(const Config& root, std::string name) {
  const Config* text = ConfigKeys(root).find({"text_config"});
  const Config& config = text != nullptr ? *text : root;
  const Family& family = family_of(config, root);
  const ConfigKeys keys(config);
  Model model{.name = std::move(name),
              .layers = keys.required({"num_hidden_layers", "n_layer"}, most_layers),
              .hidden = keys.required({"hidden_size", "n_embd"}),
              .ffn = keys.size({"intermediate_size", "n_inner"}),
              .heads = keys.required({"num_attention_heads", "n_head"}),
              .head_size = keys.size({"head_dim"}),
              .vocab = keys.size({"vocab_size"}),
              .style = BlockStyle::llama(),
              .experts = read_experts(keys),
              .prediction_layers = keys.size({"num_nextn_predict_layers"})};
  model.kv_heads = keys.size({"num_key_value_heads"}, model.heads);
  model.seq = std::min(longest_default_seq,
                       keys.size({"max_position_embeddings", "n_positions"}, longest_default_seq));
  model.style.qkv_bias = keys.is_on({"attention_bias"}, false);
  model.style.bias = keys.is_on({"mlp_bias"}, false);
  model.style.qk_norm = keys.is_on({"use_qk_norm"}, false);
  model.style.tied =
      keys.is_on({"tie_word_embeddings"}, ConfigKeys(root).is_on({"tie_word_embeddings"}, false));
  read_windows(keys, model);
  read_latent(keys, model);
  family.adjust(keys, model);
  model.vocab = model.vocab > 0 ? model.vocab : keys.required({"vocab_size"});
  return model;
}

/// Hugging Face names every such file config.json, so its folder says more.
std::string name_of_file(const std::string& path) {
  const std::filesystem::path file = std::filesystem::absolute(path).lexically_normal();
  return (file.stem() == "config" ? file.parent_path().filename() : file.stem()).string();
}

}  // namespace

std::vector<std::string_view> model_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(named_models, std::back_inserter(names), &NamedModel::name);
  return names;
}

Model read_model(const std::string& name_or_path) {
  std::string name = name_or_path;
  // Llama 3.1 has the shapes of Llama 3.
  if (const std::size_t minor = name.find("3.1"); minor != std::string::npos) {
    name.erase(minor + 1, 2);
  }
  const std::vector<std::string_view> names = model_names();
  const bool is_named = std::ranges::count(names, normalized_name(name), normalized_name) > 0;
  if (!is_named && (path_exists(name_or_path) || name_or_path.ends_with(".json"))) {
    const std::string path = name_or_path + (is_folder(name_or_path) ? "/config.json" : "");
    return model_from(read_json(path), name_of_file(path));
  }
  if (name.find('/') != std::string::npos) {
    refuse("--model", "there is no file or folder " + quote(name_or_path),
           "nothing is downloaded, so save the model's config.json and give its path");
  }
  const NamedModel& named = named_models[choose(name, names, "--model")];
  return model_from(parse_json(named.json, "model " + name), std::string(named.name));
}

}  // namespace rankcast::generator
