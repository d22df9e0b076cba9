#pragma once

#include <sys/types.h>

#include <string>

#include "base/ids.h"
#include "compat/nccl/protocol/protocol.h"

namespace rankcast::live {

using ThreadId = Id<struct ThreadTag>;

/// A request, with who sent it and what came with it.
struct Envelope {
  ThreadId thread;
  pid_t process = 0;
  wire::Request request;
  std::string payload;
  int descriptor = -1;
};

}  // namespace rankcast::live
