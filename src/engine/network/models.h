#pragma once

#include <memory>

#include "engine/network/network.h"

namespace rankcast {

std::unique_ptr<Network> make_flow_network(const NetworkParts& parts, NetworkShortcuts shortcuts);
std::unique_ptr<Network> make_packet_network(const NetworkParts& parts, NetworkShortcuts shortcuts,
                                             bool skips_steady_states);
std::unique_ptr<Network> make_ideal_network(const NetworkParts& parts, bool whole_nanoseconds);
std::unique_ptr<Network> make_store_forward_network(const NetworkParts& parts,
                                                    bool whole_nanoseconds);

/// Makes a model follow the changes of links, if there are any. It must implement proceed, progress
/// and cancel, and is told of a change only when it has no transfer on those links.
std::unique_ptr<Network> interruptible(const NetworkParts& parts, std::unique_ptr<Network> model);

/// Schedules the events that answer a request which started at `start`.
inline void answer(const NetworkParts& parts, const TransferRequest& request, Time start,
                   Crossing crossing) {
  if (request.is_part) {
    parts.clock.schedule(start + crossing.sent, EventKind::network_wake,
                         request.id + part_sent_wake);
    return;
  }
  crossing = request.allowance.apply(crossing, parts.routes.latency(request.route));
  if (request.report_sent) {
    parts.clock.schedule(start + crossing.sent, EventKind::transfer_sent, request.id);
  }
  parts.clock.schedule(start + crossing.arrived, EventKind::transfer_arrived, request.id);
}

}  // namespace rankcast
