#include "engine/network/packet/nics.h"

#include <algorithm>
#include <utility>

#include "cluster/builder.h"
#include "engine/network/packet/go_back_n.h"
#include "engine/network/packet/selective_repeat.h"
#include "engine/network/packet/stalls.h"

namespace rankcast::packet {
namespace {

constexpr std::uint16_t most_fruitless_timeouts = 1000;
/// Sequence numbers have 32 bits.
constexpr Bytes most_in_flight = gibibytes(1);

}  // namespace

Nics::Nics(FabricState& fabric, Trains& trains)
    : fabric_(fabric),
      trains_(trains),
      rules_(fabric.rules),
      timeout_(rules_.timeout(fabric.longest, fabric.graph.has_failing_cable())) {
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    if (!fabric.ports[id].at_switch) {
      fabric.ports[id].owner = static_cast<std::uint32_t>(nics_.size());
      nics_.push_back({.port = id, .holds_left = rules_.conventions.receiver_holds});
    }
  }
}

template <typename Protocol>
void Nics::receive_as(Nic& nic, std::span<const Packet> arrivals) {
  for (Fifo<Packet>* fifo : {&nic.replies, &nic.feedback}) {
    if (fifo->empty()) {
      fifo->clear();
    }
  }
  for (const Packet& packet : arrivals) {
    if (packet.kind > PacketKind::trimmed) {
      if (rules_.replies_directly()) [[unlikely]] {
        nic.feedback.insert_by_time(packet);
        continue;
      }
      nic.feedback.push(packet);
      if (packet.has(ends_message_flag) && rules_.mimics_ns3) [[unlikely]] {
        announce_acknowledged(packet);
      }
      continue;
    }
    if (nic.holds_left > 0 && packet.time >= nic.next_hold_at) [[unlikely]] {
      --nic.holds_left;
      nic.next_hold_at = packet.time + milliseconds(1);
      nic.replies.push(fabric_.frame(nic.port, PacketKind::hold, nic.port));
      nic.replies[nic.replies.end_number() - 1].time = packet.time;
    }
    Packet& reply = nic.replies.extend() = packet;
    if (!Protocol::answer(fabric_, fabric_.pairs[packet.pair], reply)) {
      fabric_.retire(packet.pair, packet.note);
      nic.replies.pop_back();
    } else if (rules_.replies_directly()) {
      reply_directly(nic.replies.pop_back());
    } else {
      reply.size = static_cast<std::uint16_t>(rules_.ack_size.count());
    }
  }
}

void Nics::reply_directly(Packet reply) {
  const PortId source = fabric_.pairs[reply.pair].source;
  for (; reply.port() != source; ++reply.hop, ++fabric_.record.hops) {
    reply.time += fabric_.ports[reply.port()].delay;
  }
  Fifo<Packet>& feedback = nic_at(source).feedback;
  if (feedback.empty() || reply.time < feedback.front().time) {
    fabric_.newly_answered.push_back(source);
  }
  feedback.insert_by_time(reply);
}

/// Under ns-3's conventions a connection has one message, which ends with its last ACK.
void Nics::announce_acknowledged(const Packet& reply) {
  QueuePair& pair = fabric_.pairs[reply.pair];
  if (reply.kind == PacketKind::ack && !std::exchange(pair.was_announced, true)) {
    fabric_.notices.push_back({reply.time, pair.requests.front().id, true});
  }
}

void Nics::receive(PortId port, std::span<const Packet> arrivals) {
  if (rules_.sprays) {
    receive_as<SelectiveRepeat>(nic_at(port), arrivals);
  } else {
    receive_as<GoBackN>(nic_at(port), arrivals);
  }
}

void Nics::follow_control(QueuePair& pair) const {
  const CongestionControl& control = *pair.control;
  const Rate line_rate = pair.line_rate;
  pair.control_timer = control.timer;
  pair.window = std::min({control.window, pair.full_window, most_in_flight});
  if (rules_.conventions.window_follows_rate && rules_.has_window && control.rate < line_rate) {
    const double share = real(control.rate) / real(line_rate);
    pair.window = std::clamp(Bytes(static_cast<std::int64_t>(real(pair.full_window) * share)),
                             Bytes(1), pair.window);
  }
  const bool is_paced = rules_.conventions.paces && control.rate < line_rate;
  pair.pacing_ticks_per_byte = is_paced ? rules_.ticks_per_byte(control.rate) : 0;
  if (pair.unlimited_requests == 0 && pair.feed > Rate()) {
    // The GPU feeds payload, and the NIC adds the headers.
    const double fed = real(rules_.given.payload) / real(rules_.full_packet());
    pair.pacing_ticks_per_byte =
        std::max(pair.pacing_ticks_per_byte, rules_.ticks_per_byte(pair.feed) * fed);
  }
}

void Nics::run_control_timers(QueuePair& pair, Time now) {
  while (pair.control->timer <= now) {
    pair.last_control_timer = pair.control->timer;
    pair.control->on_timer();
  }
  follow_control(pair);
}

void Nics::move_pending_packet(Nic& nic, const QueuePair& pair, double old_ticks_per_byte,
                               Time now) {
  const auto gap = [&](double ticks_per_byte) {
    return ticks_per_byte > 0 ? rules_.time_to_send(Bytes(pair.last_size), ticks_per_byte)
                              : fabric_.ports[nic.port].sending_times[pair.last_size];
  };
  const Time moved =
      nic.roster.pace_of(pair.seat) + gap(pair.pacing_ticks_per_byte) - gap(old_ticks_per_byte);
  if (moved != nic.roster.pace_of(pair.seat)) {
    nic.roster.set_pace(pair.seat, moved, now);
    if (nic.pacing_timer != Time::max()) {
      nic.pacing_timer = std::min(nic.pacing_timer, moved);
    }
  }
}

void Nics::unseat(Nic& nic, QueuePair& pair) {
  pair.pace_at = nic.roster.pace_of(pair.seat);
  nic.roster.leave(std::exchange(pair.seat, QueuePair::no_seat),
                   [&](std::uint32_t id, std::uint32_t seat) { fabric_.pairs[id].seat = seat; });
  pair.is_open = !rules_.mimics_ns3;
  if (nic.roster.empty()) {
    nic.timeout_at = nic.pacing_timer = Time::max();
  }
}

template <typename Protocol>
[[gnu::always_inline]] inline void Nics::take_feedback(Nic& nic, const Packet& packet) {
  const Time now = packet.time;
  nic.look_at = std::min(nic.look_at, now);
  nic.cadence.clear();
  if (packet.is_frame()) [[unlikely]] {
    fabric_.receive_frame(packet);
    return;
  }
  QueuePair& pair = fabric_.pairs[packet.pair];
  if (pair.seat != QueuePair::no_seat) [[likely]] {
    if (pair.control_timer <= now) {
      run_control_timers(pair, now);
    }
    Feedback news{.now = now, .marked = packet.has(marked_flag)};
    Protocol::hear(fabric_, pair, packet, news);
    if (news.marked || rules_.control.hears_every_ack || packet.kind == PacketKind::nack) {
      tell_control(nic, pair, packet, news);
    }
    pair.fruitless_timeouts = 0;
    if (pair.acknowledged == pair.posted) {
      unseat(nic, pair);
      if (trains_.are_enabled() && pair.packets_alive == 1) {
        trains_.vacate(packet.pair);
      }
    } else {
      nic.roster.set_ready(pair.seat, Protocol::can_send(fabric_, pair));
    }
  }
  fabric_.retire(packet.pair, packet.note);
}

void Nics::tell_control(Nic& nic, QueuePair& pair, const Packet& reply, Feedback news) {
  news.acknowledged = pair.acknowledged;
  pair.has_told_control = true;
  if (rules_.uses_notes) {
    const PacketNote& note = fabric_.notes[reply.note];
    news.round_trip = news.now - note.sent;
    news.hops = note.hops;
    news.load = note.load;
  }
  if (reply.kind == PacketKind::nack) {
    pair.control->on_loss(news);
  } else {
    pair.control->on_ack(news);
  }
  const double old_ticks_per_byte = pair.pacing_ticks_per_byte;
  follow_control(pair);
  if (rules_.control.moves_pending_packet) {
    move_pending_packet(nic, pair, old_ticks_per_byte, news.now);
  }
}

/// The last byte of the first unsent request is leaving for the first time.
void Nics::finish_sending(Nic& nic, QueuePair& pair) {
  const WorkRequest& request = pair.requests[pair.unsent++];
  if (request.reports_sent) {
    --nic.awaited_messages;
    fabric_.notices.push_back({fabric_.ports[nic.port].free_at, request.id, false});
  }
  if (request.limit == Rate::max()) {
    --pair.unlimited_requests;
  } else {
    pair.limits -= request.limit;
  }
  // The GPU prepares messages that wait together side by side, though they leave in turn.
  pair.feed = pair.limits == Rate() ? Rate() : pair.feed;
  follow_control(pair);
}

template <typename Protocol>
[[gnu::always_inline]] inline void Nics::send_data(Nic& nic, Port& port, std::uint32_t seat,
                                                   Time now) {
  Packet packet{.pair = nic.roster.pair_in(seat)};
  QueuePair& pair = fabric_.pairs[packet.pair];
  Protocol::cut_packet(fabric_, pair, packet, now);
  if (rules_.uses_notes) {
    packet.note = fabric_.new_note(now);
  }
  pair.last_size = packet.size;
  const bool is_in_train =
      trains_.are_enabled() && send_in_train(nic, packet.pair, packet.bytes(), packet.flags, now);
  if (!is_in_train) {
    ++pair.packets_alive;
    fabric_.send(nic.port, port, packet, now);
  }

  const Time pace_at = pair.pacing_ticks_per_byte > 0
                           ? now + rules_.time_to_send(packet.bytes(), pair.pacing_ticks_per_byte)
                           : port.free_at;
  nic.roster.set_pace(seat, pace_at, port.free_at);
  nic.roster.pass_turn(seat);
  if (nic.roster.is_crowded()) {
    fabric_.pairs[nic.roster.likely_pair_after(seat)].prefetch();
  }
  nic.timeout_at = std::min(nic.timeout_at, now + timeout_);
  if (pair.next > pair.sent) [[likely]] {
    pair.sent = pair.next;
    if (packet.has(ends_message_flag)) {
      finish_sending(nic, pair);
    }
  }
  nic.roster.set_ready(seat, Protocol::can_send(fabric_, pair));
  if (is_in_train) {
    try_to_cruise(nic, packet.pair, now);
  }
}

[[gnu::always_inline]] inline void Nics::wait_for_pacing(Nic& nic, Time now) const {
  if (nic.pacing_timer <= now || !rules_.mimics_ns3) {
    nic.pacing_timer = Time::max();
  }
  // In ns-3, a message that only waits for ACKs keeps its host from setting the timer.
  if (nic.pacing_timer == Time::max() && !(rules_.mimics_ns3 && nic.roster.has_due())) {
    nic.pacing_timer = nic.roster.next_due();
  }
  nic.look_at = nic.pacing_timer;
}

template <typename Protocol>
[[gnu::always_inline]] inline void Nics::look(Nic& nic, Port& port, Time now) {
  if (!nic.replies.empty() && nic.replies.front().time <= now &&
      (!port.is_paused || rules_.conventions.paused_hosts_acknowledge)) {
    fabric_.send(nic.port, port, nic.replies.pop(), now);
    nic.look_at = nic.roster.empty() ? Time::max() : now;
    return;
  }
  if (port.is_paused) {
    nic.look_at = Time::max();
    return;
  }
  while (const std::optional<std::uint32_t> seat = nic.roster.pick(now)) {
    QueuePair& pair = fabric_.pairs[nic.roster.pair_in(*seat)];
    if (pair.control_timer <= now) [[unlikely]] {
      run_control_timers(pair, now);
      nic.cadence.clear();
      nic.roster.set_ready(*seat, Protocol::can_send(fabric_, pair));
    } else {
      send_data<Protocol>(nic, port, *seat, now);
      nic.look_at = now;
      return;
    }
  }
  wait_for_pacing(nic, now);
}

template <typename Protocol>
void Nics::check_timeouts(Nic& nic, Time now) {
  nic.timeout_at = Time::max();
  stop_trains(nic.port, now);
  nic.roster.for_each_pair([&](std::uint32_t id) {
    QueuePair& pair = fabric_.pairs[id];
    if (Protocol::waiting_since(pair) <= now - timeout_) {
      ++fabric_.record.timeouts;
      if (fabric_.next_change_after(now) == Time::max() &&
          ++pair.fruitless_timeouts == most_fruitless_timeouts) {
        report_silence(fabric_, pair, most_fruitless_timeouts, timeout_);
      }
      run_control_timers(pair, now);
      const Bytes lost = Protocol::give_up_waiting(pair, now - timeout_);
      pair.has_told_control = true;
      pair.control->on_loss(
          {.now = now, .bytes = lost, .acknowledged = pair.acknowledged, .sent = pair.next});
      follow_control(pair);
      nic.roster.set_ready(pair.seat, Protocol::can_send(fabric_, pair));
      nic.look_at = std::min(nic.look_at, now);
    }
    if (const Time since = Protocol::waiting_since(pair); since != Time::max()) {
      nic.timeout_at = std::min(nic.timeout_at, since + timeout_);
    }
  });
}

[[gnu::always_inline]] inline Time Nics::next_look(const Nic& nic, const Port& port) const {
  Time time = nic.look_at;
  if (!nic.replies.empty() && (!port.is_paused || rules_.conventions.paused_hosts_acknowledge)) {
    time = std::min(time, nic.replies.front().time);
  }
  return std::max(time, port.free_at);
}

void Nics::prefetch_feedback(const Nic& nic, Time end) const {
  const Fifo<Packet>& feedback = nic.feedback;
  for (std::uint32_t number = feedback.front_number();
       number != feedback.end_number() && feedback[number].time < end; ++number) {
    if (const Packet& reply = feedback[number]; !reply.is_frame()) {
      const QueuePair& pair = fabric_.pairs[reply.pair];
      pair.prefetch();
      __builtin_prefetch(&pair.line_rate);
      __builtin_prefetch(pair.control.get());
    }
  }
}

/// At one instant, feedback comes first, then timeouts, and then the port looks for a packet.
template <typename Protocol>
void Nics::advance_as(Nic& nic, Time end) {
  Port& port = fabric_.ports[nic.port];
  if (nic.roster.is_crowded()) {
    prefetch_feedback(nic, end);
  }
  while (true) {
    if (nic.cruise_end != Time()) [[unlikely]] {
      const Time stop = next_event(nic.port);
      if (stop >= end) {
        return;
      }
      interrupt_cadence(nic, stop);
    }
    const Time look_at = next_look(nic, port);
    const Time own_event = std::min(look_at, nic.timeout_at);
    if (!nic.feedback.empty() && nic.feedback.front().time <= own_event) {
      if (nic.feedback.front().time >= end) {
        return;
      }
      take_feedback<Protocol>(nic, nic.feedback.pop());
    } else if (own_event >= end) {
      return;
    } else if (nic.timeout_at <= look_at) [[unlikely]] {
      check_timeouts<Protocol>(nic, own_event);
    } else {
      look<Protocol>(nic, port, own_event);
    }
  }
}

void Nics::advance(PortId port, Time end) {
  if (rules_.sprays) {
    advance_as<SelectiveRepeat>(nic_at(port), end);
  } else {
    advance_as<GoBackN>(nic_at(port), end);
  }
}

Time Nics::next_event(PortId id) const {
  const Port& port = fabric_.ports[id];
  const Nic& nic = nics_[port.owner];
  return std::min({nic.cruise_end != Time() ? nic.cruise_end : next_look(nic, port), nic.timeout_at,
                   nic.feedback.empty() ? Time::max() : nic.feedback.front().time});
}

Time Nics::comes_to_rest(std::uint32_t id, Time now) {
  QueuePair& pair = fabric_.pairs[id];
  run_control_timers(pair, now);
  const bool is_at_rest = pair.control_timer == Time::max() && pair.pace_at <= now &&
                          pair.control->rate == pair.line_rate;
  return is_at_rest ? std::max(pair.pace_at, pair.last_control_timer) : Time::max();
}

/// As a NIC frees its rate limiter, the connection forgets what it has learned. It also goes on
/// from a round sequence number, so that the same traffic draws the same marks.
void Nics::restart(QueuePair& pair) {
  if (std::exchange(pair.has_told_control, false)) {
    pair.control = rules_.control.make(fabric_.facts_of(pair));
  }
  const Bytes start =
      marking_cycle * divide_rounding_up(pair.posted.count(), marking_cycle.count());
  pair.next = pair.acknowledged = pair.posted = pair.sent = pair.asked = pair.expected = start;
}

void Nics::shorten_message(std::uint32_t id, Bytes bytes) {
  QueuePair& pair = fabric_.pairs[id];
  for (std::uint32_t number = pair.unsent; number != pair.requests.end_number(); ++number) {
    pair.requests[number].end -= bytes;
  }
  pair.posted -= bytes;
  pair.sending_end = pair.oldest_end = Bytes();
  nic_at(pair.source).last_packet_bound = Time();
}

void Nics::post(std::uint32_t id, WorkRequest request, Time now) {
  QueuePair& pair = fabric_.pairs[id];
  Nic& nic = nic_at(pair.source);
  if (pair.seat == QueuePair::no_seat && pair.posted > Bytes() && rules_.restarts_at_rest() &&
      comes_to_rest(id, now) <= now) {
    restart(pair);
  }
  request.limit = request.limit < max_bandwidth ? request.limit : Rate::max();
  request.end = pair.posted += request.bytes;
  pair.requests.push(request);
  if (request.limit == Rate::max()) {
    ++pair.unlimited_requests;
  } else {
    pair.limits += request.limit;
    pair.feed = std::max(pair.feed, pair.limits);
  }
  run_control_timers(pair, now);
  if (pair.seat == QueuePair::no_seat) {
    pair.seat = nic.roster.join(id);
    nic.roster.set_pace(pair.seat, pair.pace_at, now);
  }
  nic.roster.set_ready(pair.seat, rules_.sprays ? SelectiveRepeat::can_send(fabric_, pair)
                                                : GoBackN::can_send(fabric_, pair));
  nic.look_at = std::min(nic.look_at, now);
  if (request.reports_sent) {
    const Time bound = last_packet_bound(pair, now);
    nic.last_packet_bound =
        nic.awaited_messages++ == 0 ? bound : std::min(nic.last_packet_bound, bound);
  }
}

Time Nics::last_packet_bound(const QueuePair& pair, Time now) const {
  if (pair.sent == pair.posted) {
    return Time::max();
  }
  const Port& port = fabric_.ports[pair.source];
  const std::int64_t full_packets =
      (pair.requests[pair.unsent].end - pair.sent - Bytes(1)).count() /
      rules_.given.payload.count();
  const Time each = fabric_.full_packet_time(port);
  return std::max(now, port.free_at) +
         each * std::min(full_packets, time_limit.count() / std::max(each, Time(1)).count());
}

Time Nics::renew_last_packet_bound(Nic& nic, Time now) {
  if (nic.cruise_end != Time()) {
    return next_event(nic.port);
  }
  nic.last_packet_bound = Time::max();
  nic.roster.for_each_pair([&](std::uint32_t id) {
    nic.last_packet_bound =
        std::min(nic.last_packet_bound, last_packet_bound(fabric_.pairs[id], now));
  });
  return std::max(nic.last_packet_bound, next_event(nic.port));
}

void Nics::follow_cable_change(Time now) {
  for (Nic& nic : nics_) {
    nic.last_packet_bound = Time();
    nic.cadence.clear();
  }
  for (std::uint32_t id = 0; id < fabric_.pair_count(); ++id) {
    if (QueuePair& pair = fabric_.pairs[id];
        pair.seat != QueuePair::no_seat && fabric_.is_cut_off(pair)) {
      abandon_messages(id, now);
    }
  }
}

void Nics::abandon_messages(std::uint32_t id, Time now) {
  QueuePair& pair = fabric_.pairs[id];
  Nic& nic = nic_at(pair.source);
  const Bytes delivered = rules_.sprays ? pair.acknowledged : pair.expected;
  for (Fifo<WorkRequest>& requests = pair.requests; !requests.empty(); requests.pop()) {
    const std::uint32_t number = requests.front_number();
    const auto is_at_least = [&](std::uint32_t other) {
      return static_cast<std::int32_t>(number - other) >= 0;
    };
    const WorkRequest& request = requests.front();
    nic.awaited_messages -= request.reports_sent && is_at_least(pair.unsent) ? 1 : 0;
    if (rules_.mimics_ns3 ? !std::exchange(pair.was_announced, true)
                          : is_at_least(pair.delivering)) {
      const Bytes undelivered = std::clamp(request.end - delivered, Bytes(1), request.bytes);
      fabric_.notices.push_back({now, request.id, true, undelivered});
    }
  }
  pair.sending = pair.unsent = pair.delivering = pair.requests.end_number();
  pair.feed = pair.limits = Rate();
  pair.unlimited_requests = 0;
  // What is still under way then counts as a duplicate.
  restart(pair);
  if (pair.spray) {
    pair.spray->forget_packets();
  }
  unseat(nic, pair);
  if (!pair.is_open && pair.packets_alive == 0) {
    fabric_.release(id);
  }
}

}  // namespace rankcast::packet
