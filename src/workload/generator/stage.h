#pragma once

#include <cstdint>

#include "workload/generator/node_emitter.h"
#include "workload/generator/setup/setup.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::generator {

/// One rank's step: its passes, the exchange of weights and gradients, and the optimizer. Each
/// collective of a group is ready no later than any with a higher id, so ASTRA-sim's single
/// communication slot takes them in the same order on every rank.
Program write_stage(const Setup& setup, const Shard& shard, std::int64_t stage,
                    const AxisGroups& groups, KernelLists& lists);

}  // namespace rankcast::generator
