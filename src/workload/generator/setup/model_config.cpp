#include "workload/generator/setup/model_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>
#include <tuple>

#include "base/choice.h"
#include "base/error.h"
#include "base/io/config.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "workload/generator/setup/families.h"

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

void read_windows(const ConfigKeys& keys, Model& model) {
  const bool is_optional = keys.find({"max_window_layers"}) != nullptr;
  model.window =
      keys.is_on({"use_sliding_window"}, !is_optional) ? keys.size({"sliding_window"}) : 0;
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

ExpertShape read_experts(const ConfigKeys& keys, const Family& family) {
  const ConfigKeys::Names counts{"num_local_experts", "n_routed_experts", "num_experts",
                                 "moe_num_experts"};
  const std::int64_t count =
      family.has_experts ? keys.required(counts, most_experts) : keys.size(counts, 1, most_experts);
  if (count <= 1) {
    return {};
  }
  const auto at_least_one = [&](ConfigKeys::Names names) {
    return std::max<std::int64_t>(1, keys.size(names));
  };
  const std::int64_t ffn = keys.size({"moe_intermediate_size"});
  ExpertShape experts{
      .count = count,
      .top_k = keys.required({"num_experts_per_tok", "experts_per_token", "moe_k"}, count),
      .ffn = ffn,
      .shared_ffn = keys.size({"shared_expert_intermediate_size", "shared_intermediate_size"},
                              keys.size({"n_shared_experts", "moe_num_shared_experts"}) * ffn),
      .groups = at_least_one({"n_group"}),
      .top_groups = std::min(at_least_one({"topk_group"}), at_least_one({"n_group"})),
      .dense_layers = keys.size({"first_k_dense_replace", "moe_layer_start_index"}),
      .every = at_least_one({"interleave_moe_layer_step", "decoder_sparse_step", "moe_layer_freq",
                             "moe_layer_interval"})};
  if (const Config* listed = keys.find({"mlp_only_layers"})) {
    for (const Config& layer : listed->items()) {
      experts.listed_dense.push_back(layer.integer(0, most_layers));
    }
  }
  if (const Config* types = keys.find({"mlp_layer_types"})) {
    for (std::size_t layer = 0; layer < types->items().size(); ++layer) {
      if (types->items()[layer].text() == "dense") {
        experts.listed_dense.push_back(static_cast<std::int64_t>(layer));
      }
    }
  }
  return experts;
}

/// Refuses a file that was cut or edited into another model. Only a block without a gate has a
/// customary width, four times the hidden size.
void check_completeness(const ConfigKeys& keys, const Model& model) {
  const bool has_dense_mlp = model.experts.count <= 1 || model.experts.ffn == 0;
  if (model.ffn == 0 && has_dense_mlp && model.style.mlp != Mlp::gelu) {
    std::ignore = keys.required({"intermediate_size"});
  }
  if (const Config* kv_heads = keys.find({"num_key_value_heads"});
      kv_heads != nullptr && (model.kv_heads == 0 || model.heads % model.kv_heads != 0)) {
    refuse(kv_heads->place,
           fmt::format("num_key_value_heads is {}, which does not divide the {} attention heads",
                       model.kv_heads, model.heads),
           "correct one of the two");
  }
}

Model model_from(const Config& root, std::string name) {
  const Config* text = ConfigKeys(root).find({"text_config"});
  const Config& config = text != nullptr ? *text : root;
  const Family& family = family_of(config, root);
  const ConfigKeys keys(config);
  if (const Config* sparse = keys.find({"index_topk"})) {
    refuse(sparse->place, "sparse attention with an indexer is not modelled",
           "remove index_topk, to forecast the model with full attention");
  }
  Model model{.name = std::move(name),
              .layers = keys.required({"num_hidden_layers", "n_layer"}, most_layers),
              .hidden = keys.required({"hidden_size", "n_embd"}),
              .ffn = keys.size({"intermediate_size", "n_inner"}),
              .heads = keys.size({"num_attention_heads", "n_head"}),
              .head_size = keys.size({"head_dim"}),
              .vocab = keys.size({"vocab_size"}),
              .style = BlockStyle::llama(),
              .experts = read_experts(keys, family),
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
  model.heads = model.heads > 0 ? model.heads : keys.required({"num_attention_heads"});
  check_completeness(keys, model);
  if (model.head_size == 0 && model.hidden % model.heads != 0) {
    model.head_size = model.hidden / model.heads;
  }
  return model;
}

/// Python writes Infinity and NaN, which JSON lacks. No key that is read here can hold them.
Config read_python_json(const std::string& path) {
  constexpr std::size_t most_bytes = 16 << 20;
  std::string text = read_text_file(path, most_bytes);
  for (const std::string_view word : {"Infinity", "NaN"}) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
      text.replace(at, word.size(), fmt::format("{:<{}}", 0, word.size()));
    }
  }
  return parse_json(text, path);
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
    return model_from(read_python_json(path), name_of_file(path));
  }
  if (name.find('/') != std::string::npos) {
    refuse("--model", "there is no file or folder " + quote(name_or_path),
           "nothing is downloaded, so save the model's config.json and give its path");
  }
  const NamedModel& named = named_models[choose(name, names, "--model")];
  return model_from(parse_json(named.json, "model " + name), std::string(named.name));
}

}  // namespace rankcast::generator
