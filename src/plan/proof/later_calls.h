#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plan/proof/dataflow.h"
#include "plan/proof/order_graph.h"

// A member begins a call when all its lanes have ended the one before, whatever its peers are
// doing. Scratch and semaphores outlive a call. So a step of one call precedes a step of the next
// exactly if some member's end follows the first and that member's start precedes the second.

namespace rankcast::plan {

/// A step that may touch a peer's memory, or send to it, before the peer has begun the call.
struct EarlyAccess {
  std::uint32_t step = 0;
  Address address;
  std::uint32_t owner = 0;
};

/// In order of owner, then of step.
std::vector<EarlyAccess> early_accesses(const Unrolled& flat, const OrderGraph& graph);

/// Of a plan whose single call is right: adds what goes wrong when calls of one size follow each
/// other, and warns of what depends on its caller.
void check_later_calls(const StepRelations& links, const OrderGraph& graph,
                       const Dataflow& dataflow, const MemoryMap& map, Faults& faults,
                       std::vector<std::string>& warnings);

}  // namespace rankcast::plan
