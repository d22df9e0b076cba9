#pragma once

#include "rankcast/transformer.h"

namespace rankcast {

/// Gives each option that was left at its default the value that the stack has for it. The result
/// is what generator::make_model and generator::make_setup take.
TransformerOptions apply_stack(TransformerOptions options);

}  // namespace rankcast
