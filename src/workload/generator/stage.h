#pragma once

#include <cstdint>

#include "workload/generator/kernel_emitter.h"
#include "workload/generator/setup.h"
#include "workload/generator/shard.h"

namespace rankcast::generator {

/// One rank's step: its passes, the exchange of weights and gradients, and the optimizer. Each
/// collective is ready no later than any with a higher id, so ASTRA-sim's single communication slot
/// takes them in the same order on every rank.
Program write_stage(const Setup& setup, const Shard& shard, std::int64_t stage,
                    const AxisGroups& groups, KernelLists& lists);

}  // namespace rankcast::generator
