#pragma once

#include <unistd.h>

#include <cstdint>

#include "base/units.h"

namespace rankcast {

/// The physical memory of the computer that simulates.
inline Bytes machine_memory() {
  return Bytes(std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
}

}  // namespace rankcast
