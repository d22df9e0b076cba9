#pragma once

#include <cstdint>
#include <vector>

#include "plan/unroll.h"

namespace rankcast::plan {

/// A read of packets, and a write that supplies some of them.
struct PacketLink {
  std::uint32_t reader = 0;
  std::uint32_t writer = 0;
  std::uint32_t destination = 0;  ///< Which of the writer's destinations.
};

/// Packets that a step awaits and nobody writes.
struct MissingPackets {
  std::uint32_t reader = 0;
  Buffer buffer = Buffer::scratch;
  std::int64_t chunk = 0;
};

struct PacketFlow {
  std::vector<PacketLink> links;  ///< In order of reader.
  std::vector<MissingPackets> missing;
};

bool uses_packets(const Plan& plan);

/// Pairs reads with writes by address. A port forwards packets without looking at their flags, so
/// its read awaits nothing.
PacketFlow match_packets(const Unrolled& flat);

}  // namespace rankcast::plan
