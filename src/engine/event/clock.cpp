#include "engine/event/clock.h"

#include "base/error.h"

namespace rankcast {

void refuse_endless_run() {
  refuse("", "the simulated time passes 26 days, the most that a run can cover",
         "check the units of the durations, sizes and bandwidths");
}

}  // namespace rankcast
