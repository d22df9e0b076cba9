#pragma once

#include "workload/generator/operators.h"

namespace rankcast::generator {

// Each block is written from its norm to its residual. Forward, only the given parts of it run.

void attention_forward(Operators& ops, const LayerSpec& layer, Parts parts);
void attention_backward(Operators& ops, const LayerSpec& layer);

void experts_forward(Operators& ops, Parts parts);
void experts_backward(Operators& ops);

void unit_forward(Operators& ops, const Unit& unit);
/// Includes what the unit recomputes.
void unit_backward(Operators& ops, const Unit& unit);

}  // namespace rankcast::generator
