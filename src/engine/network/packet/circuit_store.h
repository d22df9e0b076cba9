#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/contract/packet_record.h"

namespace rankcast::packet {

/// Holds the circuits that packets point into. Each hop of each packet reads one, so they lie close
/// together, and they never move.
class CircuitStore {
 public:
  std::span<const PortId> add(std::span<const PortId> ports) {
    free_.resize(std::max(free_.size(), ports.size() + 1));
    if (std::vector<PortId*>& places = free_[ports.size()]; !places.empty()) {
      PortId* const place = places.back();
      places.pop_back();
      return {place, std::ranges::copy(ports, place).out};
    }
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < ports.size()) {
      blocks_.emplace_back().reserve(std::max(block_size, ports.size()));
    }
    std::vector<PortId>& block = blocks_.back();
    block.insert(block.end(), ports.begin(), ports.end());
    return std::span(block).last(ports.size());
  }

  /// No packet may point into it any more.
  void remove(std::span<const PortId> circuit) {
    // NOLINTNEXTLINE(*-const-cast): it lies in one of the blocks.
    free_[circuit.size()].push_back(const_cast<PortId*>(circuit.data()));
  }

 private:
  static constexpr std::size_t block_size = 1 << 14;

  std::vector<std::vector<PortId>> blocks_;
  std::vector<std::vector<PortId*>> free_;  ///< By length.
};

}  // namespace rankcast::packet
