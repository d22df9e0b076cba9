#pragma once

#include <cstdint>
#include <string>

#include "cluster/transport.h"
#include "engine/network/packet/control/congestion_control.h"
#include "engine/network/packet/path_finder.h"

namespace rankcast::packet {

/// A Transport with every default filled in.
struct TransportRules {
  explicit TransportRules(Transport transport);

  [[nodiscard]] Bytes full_packet() const { return given.payload + header; }
  [[nodiscard]] Bytes largest_packet() const { return std::max(full_packet(), ack_size); }
  /// Whether ACKs pass every queue, and take the latency of their path alone.
  [[nodiscard]] bool replies_directly() const { return ack_size == Bytes(); }
  /// Whether an idle connection that is back at its full rate starts afresh.
  [[nodiscard]] bool restarts_at_rest() const {
    return !sprays && !uses_notes && !control.hears_every_ack;
  }
  /// Rounded to the nearest tick.
  [[nodiscard]] Time time_to_send(Bytes bytes, double ticks_per_byte) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and std::llround is a call.
    return tick * static_cast<std::int64_t>(real(bytes) * ticks_per_byte + 0.5);
  }
  [[nodiscard]] double ticks_per_byte(Rate rate) const { return 1e12 / real(tick) / real(rate); }

  [[nodiscard]] MarkingCurve marking(Rate rate, const LongestPaths& longest) const;
  /// Of an Ultra Ethernet port.
  [[nodiscard]] Bytes queue_limit(Rate rate, const LongestPaths& longest) const;
  /// What may still come in by a port after it has asked for a pause.
  [[nodiscard]] Bytes headroom(const Socket& sender, const Socket& receiver) const;
  [[nodiscard]] Time timeout(const LongestPaths& longest, bool cables_fail) const;

  Transport given;
  bool sprays;                 ///< Ultra Ethernet, which also trims and acknowledges selectively.
  bool mimics_ns3;             ///< See Ns3Conventions.
  Ns3Conventions conventions;  ///< Neutral unless it mimics ns-3.
  std::string control_name;
  ControlRecipe control;
  Time tick;
  Bytes header;
  Bytes ack_size;
  Bytes frame_size;  ///< Of a PFC frame.
  Bytes ack_interval;
  bool has_window;
  bool uses_notes;
  Bytes reserve;        ///< What each port may hold outside the shared pool.
  Bytes resume_margin;  ///< How far below its limit a paused port must fall.
};

}  // namespace rankcast::packet
