#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/number_type.h"
#include "rankcast/transformer.h"

namespace rankcast::generator {

/// How the layers' products get their narrow operands.
struct Scaling {
  std::string_view name;
  NumberType type = NumberType::bf16;
  double cast_bytes = 0;  ///< Memory traffic for each element of an operand.
  int cast_kernels = 0;
  double product_speed = 1;
  /// A gradient that is scaled along each direction apart must be gathered in both forms.
  double gradient_forms = 1;

  [[nodiscard]] bool is_narrow() const { return cast_kernels > 0; }
  [[nodiscard]] double element_bytes() const { return ElementType(type).bytes(); }
};

/// The pieces of a layer's forward pass that can be dropped and recomputed.
enum class Part : std::uint8_t {
  norm,
  qkv,  ///< Only ever recomputed with the whole layer, and so with all its exchanges.
  latent_up,
  scores,
  attention_out,
  mlp_gate,  ///< One half of the MLP's first product,
  mlp_up,    ///< and the other.
  mlp_activation,
  mlp_down,
  experts,  ///< With their router and exchanges.
  expert_activation,
};

class Parts {
 public:
  constexpr Parts() = default;
  constexpr Parts(std::initializer_list<Part> parts) {
    for (const Part part : parts) {
      bits_ |= 1U << static_cast<unsigned>(part);
    }
  }
  static constexpr Parts all() {
    Parts parts;
    parts.bits_ = ~0U;
    return parts;
  }

  [[nodiscard]] constexpr bool has(Part part) const { return (bits_ & Parts{part}.bits_) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  [[nodiscard]] constexpr bool is_whole_layer() const { return has(Part::qkv); }
  constexpr void add(Parts other) { bits_ |= other.bits_; }

 private:
  unsigned bits_ = 0;
};

enum class ContextExchange : std::uint8_t { all_gather, ring, alltoall };
enum class Dispatcher : std::uint8_t { alltoall, deepep, hybridep };
enum class CudaGraphs : std::uint8_t { none, partial, full };

/// What the framework does, from the flags that choose it.
struct Features {
  Scaling scaling;
  NumberType attention_type = NumberType::bf16;
  double gradient_bytes = 2;  ///< This and the next four are for one element.
  double gathered_bytes = 2;  ///< Of a layer's weights.
  double moment_bytes = 4;
  double dispatch_bytes = 2;
  double kept_bytes = 2;  ///< Of the input of an MLP's activation, until the backward pass.

  Parts recomputed;
  ContextExchange context_exchange = ContextExchange::all_gather;
  Dispatcher dispatcher = Dispatcher::alltoall;
  CudaGraphs graphs = CudaGraphs::none;

  bool tp_overlap = false;
  bool dp_overlap = true;
  bool gather_overlap = false;
  bool fused_elementwise = true;
  bool fused_loss = false;
  bool fused_experts = false;
  bool drops_tokens = false;
  bool scatters_sends = false;
  bool shards_optimizer = false;
  bool gathers_each_pass = false;  ///< FSDP that frees the weights after each use.

  double product_speed = 1;
  double expert_speed = 1;
  double attention_speed = 1;
  double memory_speed = 1;
  double host_speed = 1;
};

Features read_features(const TransformerOptions& options);

}  // namespace rankcast::generator
