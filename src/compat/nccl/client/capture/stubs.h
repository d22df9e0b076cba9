#pragma once

#include "compat/nccl/client/cudart/runtime.h"

// Arguments that a function does not read are left undeclared, which the C calling convention
// allows. Success is 0 in each of NVIDIA's libraries.

#define RANKCAST_SUCCEEDS(name) \
  RANKCAST_EXPORT int name() { return 0; }

#define RANKCAST_GIVES_HANDLE(name)               \
  RANKCAST_EXPORT int name(const void** handle) { \
    *handle = #name;                              \
    return 0;                                     \
  }
