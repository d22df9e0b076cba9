#pragma once

#include <vector>

#include "workload/generator/setup/setup.h"

namespace rankcast::generator {

/// The units at each position of the setup's pipeline, with what each recomputes and offloads.
std::vector<std::vector<Unit>> cut_into_chunks(const Setup& setup);

}  // namespace rankcast::generator
