#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/network/packet/fabric_state.h"

namespace rankcast::packet {

/// The reliability of RoCE: packets arrive in order, ACKs are cumulative, and a sender goes back to
/// the first byte that was lost. SelectiveRepeat has the same functions.
struct GoBackN {
  /// A packet may leave while those in flight are below the window. One may also leave if none of
  /// them has asked for an ACK, which would never come.
  static bool can_send(const FabricState& /*fabric*/, const QueuePair& pair) {
    return pair.next < pair.posted &&
           (pair.next - pair.acknowledged < pair.window || pair.asked <= pair.acknowledged);
  }

  /// Fills in the next data packet, and moves `next` on.
  [[gnu::always_inline]] static void cut_packet(FabricState& fabric, QueuePair& pair,
                                                Packet& packet, Time now) {
    const TransportRules& rules = fabric.rules;
    const Bytes message_end = pair.end_of_sending();
    const Bytes payload = std::min(rules.given.payload, message_end - pair.next);
    if (pair.next < pair.sent) [[unlikely]] {
      ++fabric.record.resent_packets;
    }
    packet.hop = pair.circuit;
    packet.sequence = low_bits(pair.next);
    packet.size = static_cast<std::uint16_t>((payload + rules.header).count());
    pair.next += payload;
    if (pair.next == message_end) {
      packet.flags |= ends_message_flag;
      ++pair.sending;
    }
    if (pair.next - pair.asked >= rules.ack_interval || pair.next == pair.posted ||
        pair.next - pair.acknowledged >= pair.window) {
      packet.flags |= asks_ack_flag;
      pair.waiting_since = pair.asked > pair.acknowledged ? pair.waiting_since : now;
      pair.asked = pair.next;
    }
  }

  /// How many of the next packets will be full and ask for nothing, if nothing is heard meanwhile.
  static std::int64_t plain_packets_ahead(const TransportRules& rules, const QueuePair& pair) {
    const Bytes end = std::min({pair.requests[pair.sending].end, pair.asked + rules.ack_interval,
                                pair.acknowledged + pair.window});
    return (end - Bytes(1) - pair.next).count() / rules.given.payload.count();
  }

  /// The receiver's part. If it returns true, the packet has become the reply.
  [[gnu::always_inline]] static bool answer(FabricState& fabric, QueuePair& pair, Packet& packet) {
    Bytes ahead = distance(pair.expected, packet.sequence);
    if (ahead > Bytes()) [[unlikely]] {
      if (pair.clear_until == Time()) {
        return answer_gap(fabric.rules, pair, packet);
      }
      pair.expected += std::exchange(ahead, Bytes());  // The rest came in trains.
    }
    if (ahead == Bytes()) [[likely]] {
      pair.expected += packet.bytes() - fabric.rules.header;
      if (packet.has(ends_message_flag)) {
        fabric.deliver(pair, packet.time);
      }
    } else if (pair.expected == pair.posted) {
      packet.flags |= ends_message_flag;  // The ACK that first said so may have been lost.
    }
    packet.kind = PacketKind::ack;
    packet.sequence = low_bits(pair.expected);
    return packet.has(asks_ack_flag | marked_flag);
  }

  /// The sender's part. Fills in the byte counts of `news`.
  [[gnu::always_inline]] static void hear(FabricState& fabric, QueuePair& pair, const Packet& reply,
                                          Feedback& news) {
    Bytes reached = pair.acknowledged + distance(pair.acknowledged, reply.sequence);
    if (const Bytes chunk = fabric.rules.conventions.rewind_chunk;
        chunk > Bytes() && reached < pair.posted) [[unlikely]] {
      reached = reached / chunk.count() * chunk.count();
    }
    if (reached > pair.acknowledged) [[likely]] {
      news.bytes = reached - pair.acknowledged;
      pair.acknowledged = reached;
      pair.waiting_since = reply.time;
      if (reached >= pair.oldest_end) [[unlikely]] {
        forget_acknowledged(pair);
      }
    }
    if (reply.kind == PacketKind::nack || pair.next < pair.acknowledged) [[unlikely]] {
      news.bytes = reply.kind == PacketKind::nack ? fabric.rules.given.payload : news.bytes;
      go_back(pair);
    }
    news.sent = pair.next;
    news.in_flight = pair.next - pair.acknowledged;
  }

  /// Since when the sender has waited in vain for an ACK that it has asked for.
  static Time waiting_since(const QueuePair& pair) {
    return pair.asked > pair.acknowledged ? pair.waiting_since : Time::max();
  }
  /// Takes for lost what has been awaited since `time` or longer, and returns its size.
  static Bytes give_up_waiting(QueuePair& pair, Time /*time*/) {
    const Bytes lost = pair.next - pair.acknowledged;
    go_back(pair);
    return lost;
  }

 private:
  static std::uint32_t low_bits(Bytes number) { return static_cast<std::uint32_t>(number.count()); }
  static Bytes distance(Bytes from, std::uint32_t to) {
    return Bytes(static_cast<std::int32_t>(to - low_bits(from)));
  }

  static void forget_acknowledged(QueuePair& pair) {
    while (!pair.requests.empty() && pair.requests.front().end <= pair.acknowledged) {
      pair.requests.pop();
    }
    pair.oldest_end = pair.requests.empty() ? Bytes() : pair.requests.front().end;
  }

  static void go_back(QueuePair& pair) {
    pair.sending_end = Bytes();
    pair.next = pair.asked = pair.acknowledged;
    pair.is_out_of_order = true;
    pair.sending = pair.requests.front_number();
  }

  static bool answer_gap(const TransportRules& rules, QueuePair& pair, Packet& packet) {
    constexpr Time nack_interval = microseconds(500);
    if (pair.last_nack == pair.expected && packet.time < pair.next_nack_at) {
      return false;
    }
    if (const Bytes chunk = rules.conventions.rewind_chunk; chunk > Bytes()) {
      pair.expected = pair.expected / chunk.count() * chunk.count();
    }
    pair.last_nack = pair.expected;
    pair.next_nack_at = packet.time + nack_interval;
    packet.kind = PacketKind::nack;
    packet.sequence = low_bits(pair.expected);
    return true;
  }
};

}  // namespace rankcast::packet
