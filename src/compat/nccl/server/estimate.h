#pragma once

#include <span>

#include "compat/nccl/server/communicators.h"
#include "compat/nccl/server/timer.h"

namespace rankcast::live {

/// The time of one group's calls on an idle timer. Ranks that have no calls in the group are taken
/// to act as those that have.
Time estimate_of(std::span<const wire::Call> calls, Communicators& communicators, Timer& timer);

}  // namespace rankcast::live
