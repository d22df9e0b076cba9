#pragma once

#include <cstdint>
#include <functional>

#include "base/units.h"
#include "plan/plan.h"
#include "plan/schedule.h"

namespace rankcast::plan {

/// What a plan pays beyond its links. The defaults are free.
struct Costs {
  Time launch;                     ///< Before each lane's first step.
  Rate copy_rate = Rate::max();    ///< Of a move that only copies within a member.
  Rate reduce_rate = Rate::max();  ///< For each source of a move after its first.
  /// Sets a path's extra_latency and rate_limit, if given.
  std::function<void(Path&)> adjust_path;
};

/// Binds a plan to a size. Every chunk has ceil(whole_buffer / plan.chunks) bytes. A loop stays a
/// loop unless its peers, sizes or semaphores change from pass to pass.
Schedule lower(const Plan& plan, Bytes whole_buffer, const Costs& costs = {});

/// For an uneven exchange, with a plan whose messages all go straight to their destination.
Schedule lower_uneven(const Plan& plan,
                      const std::function<Bytes(std::uint32_t from, std::uint32_t to)>& pair_bytes,
                      const Costs& costs = {});

}  // namespace rankcast::plan
