#pragma once

#include <cstdint>

#include "engine/network/packet/fabric_state.h"

namespace rankcast::packet {

// Each ends a run whose messages cannot arrive, and says why.

/// Nothing more can happen in the fabric.
[[noreturn]] void report_standstill(const FabricState& fabric);
/// The sender has heard nothing in so many timeouts.
[[noreturn]] void report_silence(const FabricState& fabric, const QueuePair& pair,
                                 std::int64_t timeouts, Time timeout);

}  // namespace rankcast::packet
