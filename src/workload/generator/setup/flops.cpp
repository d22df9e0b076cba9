#include "workload/generator/setup/flops.h"

#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::generator {

double layer_products(const Model& model, const LayerSpec& layer, bool causal) {
  const double hidden = real(model.hidden);
  const Widths whole = widths_of(model, 1, 1);
  const double keys =
      causal ? model.visible_keys(layer) : real(layer.is_local ? model.window : model.seq);
  const double scores = keys * (whole.query + whole.attended);
  const double units = layer.has_experts
                           ? real(model.experts.top_k) * whole.expert_ffn + whole.shared_ffn
                           : whole.ffn;
  const double router = layer.has_experts ? hidden * real(model.experts.count) : 0;
  return attention_weights(model, whole) + scores + (model.style.gates() + 1) * hidden * units +
         router + (layer.predicts ? hidden * (2 * hidden + whole.vocab) : 0);
}

double model_flops_per_token(const Model& model, bool causal) {
  double products = real(model.hidden * model.vocab);
  for (std::int64_t layer = 0; layer < model.layers + model.prediction_layers; ++layer) {
    products += layer_products(model, model.layer(layer), causal);
  }
  return 6 * products;
}

}  // namespace rankcast::generator
