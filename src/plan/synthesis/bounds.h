#pragma once

#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

/// No algorithm is faster under the flow model, even with switches that multicast and reduce.
Time lower_bound(const Problem& problem);

}  // namespace rankcast::synthesis
