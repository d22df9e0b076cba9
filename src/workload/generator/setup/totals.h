#pragma once

#include "workload/generator/setup/setup.h"
#include "workload/generator/setup/shard.h"
#include "workload/workload.h"

namespace rankcast::generator {

/// The step's tokens and FLOPs, and the memory of its fullest GPU. It builds no workload.
TrainingStep describe_step(const Setup& setup);

/// The bytes that a layer keeps from its forward pass for its backward pass.
double kept_activations(const Setup& setup, const Shard& shard, const LayerSpec& layer,
                        Parts recomputed);

}  // namespace rankcast::generator
