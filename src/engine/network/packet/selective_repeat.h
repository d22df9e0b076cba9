#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/network/packet/fabric_state.h"

namespace rankcast::packet {

/// The reliability of Ultra Ethernet: packets are sprayed over many paths and arrive in any order,
/// and only those that were trimmed or lost are sent again. See GoBackN for what each function
/// does.
struct SelectiveRepeat {
  static bool can_send(const FabricState& fabric, const QueuePair& pair) {
    const SprayState& spray = *pair.spray;
    return (pair.next < pair.posted || !spray.lost.empty()) &&
           (spray.in_flight + fabric.rules.given.payload <= pair.window || spray.asking == 0);
  }

  [[gnu::always_inline]] static void cut_packet(FabricState& fabric, QueuePair& pair,
                                                Packet& packet, Time now) {
    SprayState& spray = *pair.spray;
    const bool is_resent = !spray.lost.empty();
    packet.sequence = is_resent ? spray.lost.pop() : add_packet(fabric.rules, pair);
    fabric.record.resent_packets += is_resent ? 1 : 0;
    SentPacket& sent = spray.packets[packet.sequence];
    sent.entropy = spray.entropy.pick();
    const PortId*& circuit = spray.circuits[sent.entropy];
    if (circuit == nullptr) [[unlikely]] {
      circuit = fabric.find_circuit(pair, sent.entropy);
    }
    __builtin_prefetch(circuit);
    sent.time = now;
    sent.stage = Stage::in_flight;
    spray.in_flight += Bytes(sent.payload);
    skip_acknowledged(spray);
    sent.asks_ack = is_resent || pair.next == pair.posted ||
                    spray.in_flight + fabric.rules.given.payload > pair.window;
    spray.asking += sent.asks_ack ? 1 : 0;

    packet.hop = circuit;
    packet.size = static_cast<std::uint16_t>(sent.payload + fabric.rules.header.count());
    packet.flags =
        (sent.asks_ack ? asks_ack_flag : 0) | (sent.ends_message ? ends_message_flag : 0);
  }

  [[gnu::always_inline]] static bool answer(FabricState& fabric, QueuePair& pair, Packet& packet) {
    if (packet.kind == PacketKind::trimmed) {
      packet.kind = PacketKind::nack;
      return true;
    }
    SprayState& spray = *pair.spray;
    // A packet that an earlier request for an ACK has overtaken must not wait for the next.
    const bool is_late = static_cast<std::int32_t>(spray.last_request - packet.sequence) > 0;
    if (packet.has(asks_ack_flag) && !is_late) {
      spray.last_request = packet.sequence;
    }
    file_receipt(fabric, pair, packet);
    spray.unreported.push_back(packet.sequence);
    spray.unreported_bytes += packet.bytes() - fabric.rules.header;
    if (!is_late && !packet.has(asks_ack_flag | marked_flag) &&
        spray.unreported_bytes < fabric.rules.ack_interval) {
      return false;
    }
    if (packet.note == no_note) {
      packet.note = fabric.new_note(Time());
    }
    fabric.notes[packet.note].acknowledged.swap(spray.unreported);
    spray.unreported.clear();
    spray.unreported_bytes = Bytes();
    packet.kind = PacketKind::ack;
    return true;
  }

  [[gnu::always_inline]] static void hear(FabricState& fabric, QueuePair& pair, const Packet& reply,
                                          Feedback& news) {
    SprayState& spray = *pair.spray;
    news.round_trip = pair.span.round_trip;
    if (spray.packets.holds(reply.sequence)) {
      const SentPacket& sent = spray.packets[reply.sequence];
      if (sent.stage == Stage::in_flight && reply.kind == PacketKind::nack) {
        news.bytes = lose(spray, reply.sequence);
      } else if (sent.stage == Stage::in_flight) {
        // A reply that comes too soon is for an earlier copy.
        const Time took = reply.time - sent.time;
        news.round_trip = 2 * took < pair.span.round_trip ? pair.span.round_trip : took;
        spray.entropy.learn(sent.entropy, reply.has(marked_flag) ? Fate::marked : Fate::clear);
      }
    }
    if (reply.kind == PacketKind::ack) {
      for (const std::uint32_t number : fabric.notes[reply.note].acknowledged) {
        news.bytes += acknowledge(spray, number);
      }
      pair.acknowledged += news.bytes;
      while (!spray.packets.empty() && spray.packets.front().stage == Stage::acknowledged) {
        if (spray.packets.pop().ends_message) {
          pair.requests.pop();
        }
      }
      skip_acknowledged(spray);
    }
    news.sent = pair.next;
    news.in_flight = spray.in_flight;
  }

  static Time waiting_since(const QueuePair& pair) {
    const Fifo<SentPacket>& packets = pair.spray->packets;
    Time oldest = Time::max();
    for (std::uint32_t number = packets.front_number(); number != packets.end_number(); ++number) {
      if (packets[number].stage == Stage::in_flight) {
        oldest = std::min(oldest, packets[number].time);
      }
    }
    return oldest;
  }

  static Bytes give_up_waiting(QueuePair& pair, Time time) {
    const Fifo<SentPacket>& packets = pair.spray->packets;
    Bytes lost;
    for (std::uint32_t number = packets.front_number(); number != packets.end_number(); ++number) {
      if (packets[number].stage == Stage::in_flight && packets[number].time <= time) {
        lost += lose(*pair.spray, number);
      }
    }
    return lost;
  }

 private:
  using Fate = EntropyPicker::Fate;
  using Receipt = SprayState::Receipt;
  using SentPacket = SprayState::SentPacket;
  using Stage = SprayState::Stage;

  static std::uint32_t add_packet(const TransportRules& rules, QueuePair& pair) {
    const Bytes message_end = pair.end_of_sending();
    const Bytes payload = std::min(rules.given.payload, message_end - pair.next);
    pair.next += payload;
    pair.sending += pair.next == message_end ? 1 : 0;
    pair.spray->packets.push({.payload = static_cast<std::uint16_t>(payload.count()),
                              .ends_message = pair.next == message_end});
    return pair.spray->packets.end_number() - 1;
  }

  static void leave_flight(SprayState& spray, SentPacket& sent, Stage stage) {
    if (sent.stage == Stage::in_flight) {
      spray.in_flight -= Bytes(sent.payload);
      spray.asking -= sent.asks_ack ? 1 : 0;
    }
    sent.stage = stage;
  }

  static Bytes lose(SprayState& spray, std::uint32_t number) {
    SentPacket& sent = spray.packets[number];
    leave_flight(spray, sent, Stage::lost);
    spray.lost.push(number);
    spray.entropy.learn(sent.entropy, Fate::lost);
    return Bytes(sent.payload);
  }

  static Bytes acknowledge(SprayState& spray, std::uint32_t number) {
    if (!spray.packets.holds(number) || spray.packets[number].stage == Stage::acknowledged) {
      return {};
    }
    SentPacket& sent = spray.packets[number];
    leave_flight(spray, sent, Stage::acknowledged);
    return Bytes(sent.payload);
  }

  /// A packet that timed out may turn out to have arrived.
  static void skip_acknowledged(SprayState& spray) {
    while (!spray.lost.empty() && (!spray.packets.holds(spray.lost.front()) ||
                                   spray.packets[spray.lost.front()].stage != Stage::lost)) {
      spray.lost.pop();
    }
  }

  /// Messages are delivered in order, once all their packets are there.
  static void file_receipt(FabricState& fabric, QueuePair& pair, const Packet& packet) {
    Fifo<Receipt>& receipts = pair.spray->receipts;
    if (static_cast<std::int32_t>(packet.sequence - receipts.front_number()) < 0) {
      return;
    }
    while (!receipts.holds(packet.sequence)) {
      receipts.push(Receipt::missing);
    }
    receipts[packet.sequence] =
        packet.has(ends_message_flag) ? Receipt::ends_message : Receipt::received;
    while (!receipts.empty() && receipts.front() != Receipt::missing) {
      if (receipts.pop() == Receipt::ends_message) {
        fabric.deliver(pair, packet.time);
      }
    }
  }
};

}  // namespace rankcast::packet
