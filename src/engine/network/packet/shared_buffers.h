#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/network/packet/fabric_state.h"

namespace rankcast::packet {

/// The buffers of RoCE switches, and their priority flow control. A packet is charged to the cable
/// that it came by, from its arrival until it starts to leave.
class SharedBuffers {
 public:
  /// Numbers the switches in Port::owner. Refuses a buffer that its headrooms use up.
  explicit SharedBuffers(FabricState& fabric);

  /// Charges an arriving packet, and pauses its cable if need be. False if there is no room.
  bool admit(const Packet& packet);
  /// The packet has started to leave, which may resume its cable.
  void release(const Packet& packet, Time now);

  /// Whether no cable of the switch can be paused or resumed, nor a packet dropped, while
  /// `incoming` bytes arrive over `duration`. Then the order of its ports' events does not matter,
  /// and count() may replace admit() and release().
  [[nodiscard]] bool stays_clear(std::uint32_t owner, Bytes incoming, Time duration);
  void count(const Packet& packet, Bytes difference) {
    inlets_[packet.upstream()].held += difference;
  }

  /// Whether anything that can arrive over `duration` could make stays_clear() false.
  [[nodiscard]] bool may_fill(std::uint32_t owner, Time duration);
  /// Cables may now be faster.
  void note_speeds();

  [[nodiscard]] std::size_t switch_count() const { return pools_.size(); }
  [[nodiscard]] std::pair<PortId, PortId> ports_of(std::uint32_t owner) const {
    return {pools_[owner].first_port, pools_[owner].end_port};
  }

 private:
  /// A cable's account at the switch that it enters. Indexed by the port that sends on it.
  struct Inlet {
    Bytes held;  ///< Outside the headroom.
    Bytes in_headroom;
    Bytes headroom;
    std::uint32_t owner = 0;
    std::uint8_t halvings = 3;  ///< It may hold the free pool, halved so many times.
    bool is_paused = false;
  };
  struct SwitchPool {
    Bytes size;
    Bytes used;
    bool is_exact = true;  ///< count() leaves `used` stale, until stays_clear() says no.
    PortId first_port = 0;
    PortId end_port = 0;
    std::uint32_t paused_inlets = 0;
    Bytes most_used;     ///< Never below `used`, even when that is stale.
    double fastest = 0;  ///< The most bytes that all its cables bring in a picosecond.
  };

  void add_switch(DeviceId device, Rate first_host_rate);
  [[nodiscard]] Bytes above_reserve(Bytes held) const {
    return std::max(Bytes(), held - fabric_.rules.reserve);
  }
  [[nodiscard]] Bytes limit_of(const Inlet& inlet) const {
    const SwitchPool& pool = pools_[inlet.owner];
    return Bytes((pool.size - pool.used).count() >> inlet.halvings);
  }
  [[nodiscard]] bool has_room(SwitchPool& pool, Bytes incoming, Time duration);
  void charge(Inlet& inlet, Bytes difference);
  void tell_sender(PortId upstream, PacketKind kind, PortId cause, Time now);
  [[nodiscard]] PortId blame(const Packet& packet) const;

  FabricState& fabric_;
  std::vector<Inlet> inlets_;
  std::vector<SwitchPool> pools_;
  std::vector<double> fastest_;  ///< By sending port: the most bytes in a picosecond, so far.
};

[[gnu::always_inline]] inline void SharedBuffers::charge(Inlet& inlet, Bytes difference) {
  SwitchPool& pool = pools_[inlet.owner];
  pool.used += above_reserve(inlet.held + difference) - above_reserve(inlet.held);
  inlet.held += difference;
}

[[gnu::always_inline]] inline bool SharedBuffers::admit(const Packet& packet) {
  Inlet& inlet = inlets_[packet.upstream()];
  if (above_reserve(inlet.held + packet.bytes()) <= limit_of(inlet)) {
    charge(inlet, packet.bytes());
  } else if (inlet.in_headroom + packet.bytes() <= inlet.headroom) {
    inlet.in_headroom += packet.bytes();
  } else {
    return false;
  }
  const Bytes shared = above_reserve(inlet.held);
  if (!inlet.is_paused && fabric_.rules.given.pfc &&
      (inlet.in_headroom > Bytes() || (shared > Bytes() && shared >= limit_of(inlet)))) {
    tell_sender(packet.upstream(), PacketKind::pause, blame(packet), packet.time);
  }
  return true;
}

[[gnu::always_inline]] inline void SharedBuffers::release(const Packet& packet, Time now) {
  Inlet& inlet = inlets_[packet.upstream()];
  const Bytes from_headroom = std::min(inlet.in_headroom, packet.bytes());
  inlet.in_headroom -= from_headroom;
  charge(inlet, from_headroom - packet.bytes());
  if (inlet.is_paused && inlet.in_headroom == Bytes()) {
    const Bytes shared = above_reserve(inlet.held);
    if (shared == Bytes() || shared + fabric_.rules.resume_margin <= limit_of(inlet)) {
      tell_sender(packet.upstream(), PacketKind::resume, packet.port(), now);
    }
  }
}

}  // namespace rankcast::packet
