#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/network/packet/fifo.h"
#include "engine/network/packet/packet.h"
#include "engine/network/packet/path_finder.h"
#include "engine/network/packet/spray_state.h"

namespace rankcast::packet {

/// A message, as it is handed to a NIC.
struct WorkRequest {
  std::uint32_t id = 0;  ///< For its notices.
  bool reports_sent = false;
  Bytes bytes;
  Rate limit = Rate::max();  ///< How fast the GPU can feed it.
  Bytes end;                 ///< Of its bytes in the connection's stream; set by the NIC.
};

/// Tells the engine's side of a message, at or before the time concerned.
struct MessageNotice {
  Time time;
  std::uint32_t id = 0;
  bool has_arrived = false;  ///< Otherwise its last byte has left.
  Bytes undelivered;         ///< If not zero, it has been given up instead, since no path is left.
};

/// Both ends of a connection. Messages go through it one after another, as one stream of bytes.
/// The fields are in the order of how often they are used, a cache line to a paragraph.
struct alignas(64) QueuePair {
  Bytes next;  ///< Goes back after a loss.
  Bytes acknowledged;
  Bytes posted;
  Bytes sent;   ///< The furthest that `next` has been.
  Bytes asked;  ///< The end of the last packet that asked for an ACK.
  Bytes window;
  Time control_timer = Time::max();
  const PortId* circuit = nullptr;

  // These two save a look at `requests`, and may be too low.
  Bytes sending_end;
  Bytes oldest_end;
  double pacing_ticks_per_byte = 0;  ///< Zero at the line rate.
  Time waiting_since;                ///< For the retransmission timer.
  Bytes expected;                    ///< By the receiver.
  std::unique_ptr<CongestionControl> control;
  std::uint32_t seat = no_seat;
  std::uint32_t packets_alive = 0;
  std::uint16_t last_size = 0;
  std::uint16_t fruitless_timeouts = 0;
  bool is_open = false;
  bool was_announced = false;
  bool has_told_control = false;
  bool is_out_of_order = false;  ///< For Trains: a packet was lost since it was last idle.

  Rate line_rate;
  Bytes full_window;  ///< At the line rate.
  Rate feed;          ///< The highest that `limits` has been since all was sent.
  Time last_control_timer;
  Time clear_until;  ///< For Trains: zero unless its path is clear.
  Time next_inspection;
  std::unique_ptr<SprayState> spray;
  std::uint32_t unlimited_requests = 0;
  std::uint32_t sending = 0;  ///< The request that holds `next`.

  Fifo<WorkRequest> requests;    ///< Until they are acknowledged.
  std::uint32_t unsent = 0;      ///< The request that holds `sent`.
  std::uint32_t delivering = 0;  ///< The request that holds `expected`.
  Rate limits;                   ///< The sum over the unsent requests that have one.
  Bytes last_nack{-1};
  Time next_nack_at;
  PortId source = 0;
  PortId destination = 0;
  FiveTuple tuple;
  PathSpan span;
  Time pace_at;  ///< While it has no seat.
  /// Old circuits stay, since packets in flight point into them.
  std::vector<std::span<const PortId>> circuits;

  [[nodiscard]] std::span<const PortId> whole_circuit() const { return circuits.back(); }

  /// Where the request that holds `next` ends.
  Bytes end_of_sending() {
    if (next >= sending_end) [[unlikely]] {
      sending_end = requests[sending].end;
    }
    return sending_end;
  }
  void prefetch() const {
    __builtin_prefetch(&next);
    __builtin_prefetch(&sending_end);
  }

  static constexpr std::uint32_t no_seat = 0xffff'ffff;
};

}  // namespace rankcast::packet
