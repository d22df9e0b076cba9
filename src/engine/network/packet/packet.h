#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "base/units.h"
#include "engine/contract/packet_record.h"
#include "engine/network/packet/control/congestion_control.h"

namespace rankcast::packet {

inline constexpr std::uint32_t no_note = 0xffff'ffff;

/// The draw of a mark depends on a packet's sequence number within so many.
inline constexpr Bytes marking_cycle = mebibytes(16);

enum class PacketKind : std::uint8_t {
  data,
  trimmed,  ///< The header of a data packet that met a full queue.
  ack,
  nack,
  // These frames cross one link, and act on the port at its far end.
  pause,
  resume,
  hold,  ///< A pause that ends by itself.
};

/// Bits of Packet::flags.
inline constexpr std::uint8_t marked_flag = 1;
inline constexpr std::uint8_t asks_ack_flag = 2;
inline constexpr std::uint8_t ends_message_flag = 4;

struct Packet {
  Time time;  ///< Of its arrival at the end of the link that it is on, or was last on.
  /// Points into a circuit: the ports from the sender's to the receiver's and back. hop[0] is the
  /// port that it is bound for or waits at, and hop[-1] the one that sent it there.
  const PortId* hop = nullptr;
  std::uint32_t pair = 0;      ///< Its QueuePair. For a pause frame, PauseEvent::cause.
  std::uint32_t sequence = 0;  ///< The low bits of a byte's number, or under spraying a packet's.
  std::uint32_t note = no_note;
  std::uint16_t size = 0;  ///< In bytes on the wire.
  PacketKind kind = PacketKind::data;
  std::uint8_t flags = 0;

  [[nodiscard]] PortId port() const { return hop[0]; }
  [[nodiscard]] PortId upstream() const { return hop[-1]; }
  [[nodiscard]] Bytes bytes() const { return Bytes(size); }
  [[nodiscard]] bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_frame() const { return kind >= PacketKind::pause; }
};

/// The one order of arrivals, which no driver can affect. Packets that tie keep their order.
inline bool arrives_before(const Packet& a, const Packet& b) {
  if (a.time != b.time) [[likely]] {
    return a.time < b.time;
  }
  return std::tie(a.hop[-1], a.hop[0]) < std::tie(b.hop[-1], b.hop[0]);
}

/// What some transports carry beyond a Packet. A data packet hands its note on to its ACK.
struct PacketNote {
  Time sent;
  double load = 0;
  std::vector<HopSample> hops;
  std::vector<std::uint32_t> acknowledged;  ///< The packets that a selective ACK covers.
};

}  // namespace rankcast::packet
