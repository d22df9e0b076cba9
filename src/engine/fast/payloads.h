#pragma once

#include <optional>

#include "engine/fast/context.h"
#include "engine/fast/planned_traffic.h"

// The payload of a trace's send. Most meet nothing, and then need neither a rate from the solver
// nor the network's events: they claim their links (LinkClaims) and arrive at a fixed time.

namespace rankcast::engine {

/// It has no id and no order yet.
TransferRequest payload_request(const Rules& rules, const Planner& planner, Rank from,
                                const PlannedPeer& way, Bytes bytes);

/// Its times if it has its links to itself. Empty if only the network can tell them.
std::optional<Crossing> cross_alone(const Context& context, const TransferRequest& request);

/// Puts a payload into the network that has travelled alone since `start`, and has not left yet.
void hand_to_network(Context& context, const TransferRequest& request, Time start);

}  // namespace rankcast::engine
