#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "rankcast/transformer.h"
#include "workload/pipeline.h"

namespace rankcast::generator {

/// Weights, gradients and activations are 16-bit.
inline constexpr double element_bytes = 2;

struct Model {
  std::string_view name;
  std::int64_t layers = 0;
  std::int64_t hidden = 0;
  std::int64_t ffn = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t vocab = 0;
  std::int64_t seq = 0;
  bool gated = false;  ///< Otherwise it has biases, dropout, learned positions and a tied output.
  bool flash = false;
  std::int64_t experts = 1;
  std::int64_t top_k = 1;

  [[nodiscard]] std::int64_t head_size() const { return hidden / heads; }
};

enum class Recompute : std::uint8_t { none, selective, full };

/// Options that have been completed and checked. Ranks are ordered by tp, cp, dp, then pp.
struct Setup {
  Model model;
  TransformerOptions options;
  Recompute recompute = Recompute::none;
  std::int64_t global_batch = 0;
  Pipeline pipeline;

  [[nodiscard]] std::int64_t replicas() const { return options.cp * options.dp; }
  [[nodiscard]] std::int64_t ranks() const { return options.tp * replicas() * pipeline.stages; }
  [[nodiscard]] std::int64_t last_position() const { return pipeline.stages * pipeline.chunks - 1; }
  /// Layers that do not divide evenly are withheld from the ends, which have other work.
  [[nodiscard]] std::int64_t layers_at(std::int64_t position) const;
};

std::vector<std::string_view> model_names();
Setup make_setup(const TransformerOptions& options);

/// Rounds up, and refuses a size that no GPU could hold.
Bytes checked_bytes(double bytes);

}  // namespace rankcast::generator
