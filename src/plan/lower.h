#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/units.h"
#include "plan/block_model.h"
#include "plan/plan.h"
#include "plan/quotient.h"
#include "plan/schedule.h"

namespace rankcast::plan {

/// What a plan pays beyond its links. The defaults are free.
struct Costs {
  Time launch;                     ///< Before each lane's first step.
  Rate copy_rate = Rate::max();    ///< Of a move that only copies within a member.
  Rate reduce_rate = Rate::max();  ///< For each source of a move after its first.
  Time message_latency;            ///< Added to every route's.

  /// The share of its links that is set aside for each connection; with a library, inside nodes.
  Rate connection_share = Rate::max();

  /// If set, thread blocks, slices, slots and the proxy cost time too, and the rest applies.
  const LibraryModel* library = nullptr;
  std::vector<std::uint32_t> node_of;  ///< By member.
  TypicalRoutes routes;
  Time least_time;  ///< No member ends earlier.
};

/// Binds a plan to a size. Every chunk has ceil(whole_buffer / plan.chunks) bytes. A loop stays a
/// loop unless its peers, sizes or semaphores change from pass to pass. With a `quotient`,
/// it writes only the members and pairs that stand for their classes (plan/outline.h).
Schedule lower(const Plan& plan, Bytes whole_buffer, const Costs& costs = {},
               const Quotient* quotient = nullptr);

using PairBytes = std::function<Bytes(std::uint32_t from, std::uint32_t to)>;

/// For an uneven exchange, with a plan whose messages all go straight to their destination.
Schedule lower_uneven(const Plan& plan, const PairBytes& pair_bytes, const Costs& costs = {});

}  // namespace rankcast::plan
