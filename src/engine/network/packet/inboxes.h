#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/packet.h"

namespace rankcast::packet {

/// The packets that reach one port within a window of time. Unlike a plain vector, it lets its
/// caller write a new packet in place.
class Inbox {
 public:
  Packet& extend() {
    if (size_ == room_.size()) [[unlikely]] {
      grow();
    }
    return room_[size_++];
  }
  [[nodiscard]] std::span<Packet> packets() { return {room_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  [[gnu::noinline]] void grow() { room_.resize(std::max<std::size_t>(4, size_ + size_ / 2)); }

  std::vector<Packet> room_;
  std::size_t size_ = 0;
};

/// Those of all ports (see batch_driver.cpp).
struct Inboxes {
  std::vector<Inbox> by_port;
  std::vector<std::uint64_t> active;  ///< A bit for each port that has work in the window.
  Time end;

  void activate(PortId port) { active[port / 64] |= std::uint64_t{1} << (port % 64); }
  Packet& extend(PortId port) {
    activate(port);
    return by_port[port].extend();
  }
  void add(const Packet& packet) { extend(packet.port()) = packet; }
};

}  // namespace rankcast::packet
