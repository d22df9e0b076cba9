#pragma once

#include <span>

#include "live/communicators.h"
#include "live/timer.h"

namespace rankcast::live {

/// The time of one group's calls on an idle timer. Ranks that have no calls in the group are taken
/// to act as those that have.
Time estimate_of(std::span<const wire::Call> calls, Communicators& communicators, Timer& timer);

}  // namespace rankcast::live
