#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/network/packet/packet.h"

namespace rankcast::packet {

/// Lends out room for packets in powers of two. What was given back last is lent first, since it is
/// still in the cache.
class PacketRooms {
 public:
  Packet* lend(std::uint8_t order) {
    std::vector<Packet*>& spare = spare_[order];
    if (spare.empty()) [[unlikely]] {
      return all_.emplace_back(std::size_t{1} << order).data();
    }
    Packet* const room = spare.back();
    spare.pop_back();
    return room;
  }
  void take_back(Packet* room, std::uint8_t order) { spare_[order].push_back(room); }

 private:
  std::vector<std::vector<Packet>> all_;
  std::array<std::vector<Packet*>, 32> spare_;
};

/// The packets that reach each port within one window of time (see batch_driver.cpp).
class Inboxes {
 public:
  explicit Inboxes(PacketRooms& rooms) : rooms_(&rooms) {}
  void resize(std::size_t ports) {
    by_port_.resize(ports);
    active.resize((ports + 63) / 64);
  }

  void activate(PortId port) { active[port / 64] |= std::uint64_t{1} << (port % 64); }
  [[nodiscard]] bool has_work() const {
    return std::ranges::any_of(active, [](std::uint64_t bits) { return bits != 0; });
  }
  /// Returns a new packet, for the caller to overwrite.
  Packet& extend(PortId port) {
    Inbox& inbox = by_port_[port];
    if (inbox.next == inbox.limit) [[unlikely]] {
      make_room(inbox);
    }
    activate(port);
    return *inbox.next++;
  }
  void add(const Packet& packet) { extend(packet.port()) = packet; }

  [[nodiscard]] std::span<Packet> of(PortId port) const {
    return {by_port_[port].first, by_port_[port].next};
  }
  /// The smallest rooms are not worth giving back.
  void clear(PortId port) {
    Inbox& inbox = by_port_[port];
    if (inbox.order == least_order) {
      inbox.next = inbox.first;
    } else if (inbox.first != nullptr) {
      rooms_->take_back(inbox.first, inbox.order);
      const bool was_roomy = 4 * (inbox.next - inbox.first) <= 1 << inbox.order;
      inbox = {.order = static_cast<std::uint8_t>(inbox.order - (was_roomy ? 1 : 0))};
    }
  }

  std::vector<std::uint64_t> active;  ///< A bit for each port that has work in the window.
  Time end;

 private:
  static constexpr std::uint8_t least_order = 2;

  struct Inbox {
    Packet* first = nullptr;
    Packet* next = nullptr;
    Packet* limit = nullptr;
    std::uint8_t order = least_order;  ///< Of its room, or of the one that it will ask for.
  };

  [[gnu::noinline]] void make_room(Inbox& inbox) {
    if (inbox.first == nullptr) {
      inbox.first = inbox.next = rooms_->lend(inbox.order);
    } else {
      Packet* const larger = rooms_->lend(inbox.order + 1);
      inbox.next = std::copy(inbox.first, inbox.next, larger);
      rooms_->take_back(std::exchange(inbox.first, larger), inbox.order++);
    }
    inbox.limit = inbox.first + (std::size_t{1} << inbox.order);
  }

  PacketRooms* rooms_;
  std::vector<Inbox> by_port_;
};

}  // namespace rankcast::packet
