#pragma once

#include "workload/generator/setup/setup.h"
#include "workload/workload.h"

namespace rankcast::generator {

/// One training step. The ranks of a pipeline stage share a program, unless their experts' loads
/// differ.
Workload generate_transformer(const Setup& setup);

}  // namespace rankcast::generator
