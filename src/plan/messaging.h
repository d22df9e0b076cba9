#pragma once

#include "plan/plan.h"

namespace rankcast::plan {

/// What a connection holds under a protocol, with MSCCL's default buffers.
constexpr Messaging messaging_of(Protocol protocol) {
  constexpr Messaging by_protocol[] = {{mebibytes(2), 2}, {kibibytes(32), 8}, {Bytes(576'000), 8}};
  return by_protocol[static_cast<int>(protocol)];
}

}  // namespace rankcast::plan
