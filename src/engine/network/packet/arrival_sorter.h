#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/packet.h"

namespace rankcast::packet {

/// Sorts the packets of one window by arrives_before, stably. They come as a few interleaved runs,
/// on which a sort by comparison mispredicts about every other branch, so these methods count.
class ArrivalSorter {
 public:
  /// All times lie from `start` to before `end`. The result lasts until the next call.
  std::span<const Packet> sort(std::span<const Packet> packets, Time start, Time end);

 private:
  // Each leaves sorted_ in order but for packets that are very close in time.
  void place_few(std::span<const Packet> packets);
  void place_by_rank(std::span<const Packet> packets, Time start, Time end);
  void place_by_bucket(std::span<const Packet> packets, Time start, Time end);

  std::vector<Packet> sorted_;
  std::vector<std::uint32_t> bucket_starts_;
};

}  // namespace rankcast::packet
