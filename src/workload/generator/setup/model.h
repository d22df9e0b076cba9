#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rankcast/transformer.h"

namespace rankcast::generator {

enum class Mlp : std::uint8_t { gelu, relu2, swiglu, geglu };
inline constexpr std::array<std::string_view, 4> mlp_names{"gelu", "relu2", "swiglu", "geglu"};

/// How one layer differs from the others of its model.
struct LayerSpec {
  bool has_experts = false;
  bool is_local = false;  ///< It attends within Model::window.
  bool predicts = false;  ///< It predicts a further token, through the model's output matrix.

  friend auto operator<=>(const LayerSpec&, const LayerSpec&) = default;
};

/// What surrounds a model's products. The defaults are GPT's.
struct BlockStyle {
  Mlp mlp = Mlp::gelu;
  bool qkv_bias = true;
  bool bias = true;  ///< Of the other products.
  bool norm_bias = true;
  bool dropout = true;
  bool rotary = false;  ///< Otherwise positions are learned.
  bool tied = true;     ///< The output matrix is the embedding.
  bool qk_norm = false;
  bool flash = false;

  static constexpr BlockStyle llama() {
    return {Mlp::swiglu, false, false, false, false, true, false, false, true};
  }
  /// The outputs of the MLP's first product for each of its units.
  [[nodiscard]] double gates() const { return mlp == Mlp::swiglu || mlp == Mlp::geglu ? 2 : 1; }
};

struct ExpertShape {
  std::int64_t count = 1;
  std::int64_t top_k = 1;
  std::int64_t ffn = 0;         ///< Zero, until the model is complete, for the dense MLP's.
  std::int64_t shared_ffn = 0;  ///< Of all shared experts together.
  /// A token's experts lie in `top_groups` of `groups` equal runs of experts.
  std::int64_t groups = 1;
  std::int64_t top_groups = 1;

  // Which layers keep a dense MLP: the first ones, all but each n-th, and those listed.
  std::int64_t dense_layers = 0;
  std::int64_t every = 1;
  std::vector<std::int64_t> listed_dense;
};

/// Multi-head latent attention. A model has it if kv_rank is not zero.
struct LatentShape {
  std::int64_t query_rank = 0;  ///< Zero if queries are not compressed.
  std::int64_t kv_rank = 0;
  std::int64_t rope_size = 0;  ///< Added to the head size of queries and keys.
};

/// A size of zero is one that is not stated yet.
struct Model {
  std::string name = "transformer";
  std::int64_t layers = 0;
  std::int64_t hidden = 0;
  std::int64_t ffn = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_size = 0;
  std::int64_t value_size = 0;
  std::int64_t vocab = 0;
  std::int64_t seq = 0;
  BlockStyle style;
  ExpertShape experts;
  LatentShape latent;

  std::int64_t window = 0;
  bool window_is_chunk = false;     ///< Windows are fixed pieces of the sequence, and do not slide.
  std::vector<bool> local_pattern;  ///< Which layers have the window. It repeats.
  std::int64_t prediction_layers = 0;

  [[nodiscard]] std::int64_t key_size() const { return head_size + latent.rope_size; }
  /// The layers that predict further tokens follow the model's own.
  [[nodiscard]] LayerSpec layer(std::int64_t index) const;
  /// The mean number of keys that a query of this layer sees.
  [[nodiscard]] double visible_keys(const LayerSpec& layer) const;
};

/// The named model or configuration file, changed by the flags, completed and checked.
Model make_model(const TransformerOptions& options);

}  // namespace rankcast::generator
