#pragma once

#include <optional>

#include "rankcast/transformer.h"
#include "workload/workload.h"

namespace rankcast {

/// Puts the flags that made a step into its metadata, so that --advise can vary them.
void keep_options(Workload& workload, const TransformerOptions& options);

/// Empty if the workload was not generated. Throws an Error if its flags cannot be read.
std::optional<TransformerOptions> kept_options(const Workload& workload);

}  // namespace rankcast
