#pragma once

#include <span>

#include "live/communicators.h"
#include "live/timer.h"

namespace rankcast::live {

/// The time of one group's calls on an idle timer, as if every other rank made them too.
Time estimate_of(std::span<const wire::Call> calls, Communicators& communicators, Timer& timer);

}  // namespace rankcast::live
