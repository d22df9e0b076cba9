#pragma once

#include <cstdint>
#include <optional>

#include "compat/nccl/host/child.h"
#include "compat/nccl/server/session.h"

namespace rankcast::live {

struct Launch {
  Invocation invocation;
  /// How long ranks may wait for one that might still be running. Zero is no limit.
  std::optional<double> timeout_seconds;
  std::uint32_t least_ranks = 0;  ///< Of the trace.
};

struct Ending {
  int status = 0;
  std::optional<Workload> trace;  ///< If the status is 0.
  bool connected = false;         ///< Whether the program used the stand-ins at all.
};

/// Runs the program, and serves its processes until all have ended. Stops it and throws an Error if
/// it would hang or corrupt data.
Ending serve(const Launch& launch, SessionOptions options, Warnings& warnings);

}  // namespace rankcast::live
