#pragma once

#include <cstdint>

#include "base/random.h"
#include "plan/schedule.h"

namespace rankcast::test {

/// `steps` times, each member sends `bytes` to the next and waits for the previous one's.
plan::Schedule ring_schedule(std::uint32_t members, std::int64_t steps, Bytes bytes);

/// A schedule that cannot hang, with any mix of loops, credits, locks and detached transfers.
plan::Schedule random_schedule(Random& random, std::uint32_t members, bool use_switch);

}  // namespace rankcast::test
