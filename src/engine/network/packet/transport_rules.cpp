#include "engine/network/packet/transport_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::packet {
namespace {

/// Ethernet with its preamble and gap (38), IP (20), UDP (8), and RDMA's header and checksum (16).
constexpr Bytes roce_header(82);
constexpr Bytes ultra_ethernet_header(64);
constexpr Bytes largest_wire_size(65'535);

Bytes bytes_within(Time time, Rate rate) { return PathSpan{time, rate}.window(); }

}  // namespace

TransportRules::TransportRules(Transport transport)
    : given(std::move(transport)),
      sprays(given.protocol == TransportProtocol::ultra_ethernet),
      mimics_ns3(given.ns3.has_value()),
      conventions(given.ns3.value_or(Ns3Conventions{.one_round_trip = false})) {
  const ControlSetting name =
      given.control.value_or(ControlSetting{"", sprays ? "nscc" : "dcqcn", given.place});
  control = read_control(name, given.control_settings);
  control_name = lower_case(name.text);
  if (!mimics_ns3) {
    conventions.window_follows_rate = control.wants_window;
  }
  tick = mimics_ns3 ? nanoseconds(1) : picoseconds(1);
  header =
      given.header.value_or((sprays ? ultra_ethernet_header : roce_header) + control.extra_header);
  frame_size = Bytes(mimics_ns3 ? 31 : 84);
  has_window = given.window.value_or(control.wants_window);
  // ConnectX NICs ask for an ACK at the end of a message and every 256 packets, and send news of
  // marks in a traffic class that goes first.
  const bool rarely_replies =
      !sprays && !control.hears_every_ack && !has_window && !given.ack_interval;
  ack_size = given.ack_size.value_or(rarely_replies ? Bytes() : header + Bytes(sprays ? 0 : 4));
  ack_interval = given.ack_interval.value_or(sprays           ? kibibytes(16)
                                             : rarely_replies ? 256 * given.payload
                                                              : Bytes(1));
  // Under spraying the sender remembers when each packet left.
  uses_notes = control.signal > (sprays ? ControlSignal::round_trip : ControlSignal::marks);
  reserve = mimics_ns3 ? Bytes(4096) : 4 * full_packet();
  resume_margin = mimics_ns3 ? Bytes(3072) : 3 * full_packet();
  if (largest_packet() > largest_wire_size) {
    refuse(given.place, "a packet with its header has " + counted(largest_packet().count(), "byte"),
           "keep it within " + counted(largest_wire_size.count(), "byte"));
  }
}

MarkingCurve TransportRules::marking(Rate rate, const LongestPaths& longest) const {
  if (!given.marks) {
    return {Bytes::max(), Bytes::max()};
  }
  if (mimics_ns3) {
    return conventions.marking_by_rate.at(rate);
  }
  if (given.marking) {
    return *given.marking;
  }
  if (sprays) {
    const Bytes limit = queue_limit(rate, longest);
    return {limit / 5, limit * 4 / 5, 1};
  }
  if (control.wants_sharp_marking) {
    const Bytes threshold = std::max(bytes_within(longest.round_trip, rate), 4 * full_packet());
    return {threshold, threshold, 1};
  }
  // HPCC's evaluation of DCQCN, as ASTRA-sim ships it for 400 Gb/s.
  const Bytes least = std::max(bytes_within(microseconds(16), rate), 4 * full_packet());
  return {least, 4 * least, 0.2};
}

Bytes TransportRules::queue_limit(Rate rate, const LongestPaths& longest) const {
  return given.queue.value_or(std::max(bytes_within(longest.round_trip, rate), 8 * full_packet()));
}

Bytes TransportRules::headroom(const Socket& sender, const Socket& receiver) const {
  if (!given.pfc) {
    return {};
  }
  if (given.headroom) {
    return bytes_within(scaled(sender.delay, *given.headroom), sender.rate);
  }
  // The frame waits for a packet and crosses the cable, and the sender finishes a packet.
  const Time reaction = transfer_time(largest_packet() + 2 * frame_size, receiver.rate) +
                        receiver.delay + sender.delay;
  return bytes_within(reaction, sender.rate) + 3 * largest_packet();
}

Time TransportRules::timeout(const LongestPaths& longest, bool cables_fail) const {
  if (given.timeout) {
    return *given.timeout;
  }
  // InfiniBand's timeouts are 4.096 us times a power of two. On a lossless fabric it must outlast
  // any pause.
  const bool loses = !given.pfc || given.loss > 0 || !given.lossy_cables.empty() || cables_fail;
  const Time usual = sprays ? microseconds(100) : nanoseconds(4096) * (loses ? 1 << 10 : 1 << 14);
  return std::max(usual, 16 * longest.round_trip);
}

}  // namespace rankcast::packet
