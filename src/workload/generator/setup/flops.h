#pragma once

#include "workload/generator/setup/model.h"

namespace rankcast::generator {

/// The multiply-adds of one token's forward pass through a layer. If `causal`, attention counts
/// only the scores that the mask leaves; otherwise the whole sequence, or the whole window.
double layer_products(const Model& model, const LayerSpec& layer, bool causal);

/// Of the forward and backward passes, in matrix products only.
double model_flops_per_token(const Model& model, bool causal);

}  // namespace rankcast::generator
