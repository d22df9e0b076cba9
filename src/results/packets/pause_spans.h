#pragma once

#include <vector>

#include "engine/contract/packet_record.h"

namespace rankcast {

/// A port was stopped for a time.
struct PauseSpan {
  PortId port = 0;
  /// Where the chain of pauses began: a port whose queue was long although it was free to send.
  PortId cause = 0;
  Time start;
  Time end;
};

/// In the order of their starts. A pause that never ends lasts until `finish`.
std::vector<PauseSpan> pause_spans_of(const PacketRecord& record, Time finish);

}  // namespace rankcast
