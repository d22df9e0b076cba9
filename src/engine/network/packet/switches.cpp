#include "engine/network/packet/switches.h"

#include <algorithm>
#include <utility>

#include "base/random.h"

namespace rankcast::packet {

Switches::Switches(FabricState& fabric)
    : buffers(fabric), sampler(fabric), fabric_(fabric), extras_(fabric.ports.size()) {
  follow_speeds();
}

void Switches::follow_speeds() {
  const TransportRules& rules = fabric_.rules;
  const bool stamps = rules.control.signal >= ControlSignal::hop_samples;
  for (PortId id = 0; id < fabric_.ports.size(); ++id) {
    if (Port& port = fabric_.ports[id]; port.at_switch) {
      // ns-3's configuration has thresholds for the rates of its topology alone.
      const Rate rate = rules.mimics_ns3 ? fabric_.graph[id].rate : port.speed->rate;
      extras_[id].marking = rules.marking(rate, fabric_.longest);
      extras_[id].seed = keyed_random(fabric_.seed, id);
      extras_[id].limit = rules.queue_limit(rate, fabric_.longest);
      port.plain_up_to = stamps ? Bytes(-1) : extras_[id].marking.least;
    }
  }
  buffers.note_speeds();
}

void Switches::stamp(PortId id, const Packet& packet, Time now) {
  PortExtras& extras = extras_[id];
  const Port& port = fabric_.ports[id];
  PacketNote* note = packet.kind == PacketKind::data ? &fabric_.notes[packet.note] : nullptr;
  if (fabric_.rules.control.signal == ControlSignal::path_load) {
    const Time period = std::max(fabric_.longest.round_trip, fabric_.rules.tick);
    const double share = real(std::min(now - extras.previous_time, period)) / real(period);
    extras.load =
        (1 - share) * extras.load + (real(extras.previous_size) + real(port.queued) * share) /
                                        (real(port.speed->rate) * to_seconds(period));
    extras.previous_size = packet.bytes();
    extras.previous_time = now;
    if (note != nullptr) {
      note->load = std::max(note->load, extras.load);
    }
  } else if (note != nullptr) {
    note->hops.push_back({now, extras.sent, port.queued, port.speed->rate});
  }
  extras.sent += packet.bytes();
}

/// Also stamps the packet, if the control wants that.
[[gnu::always_inline]] inline bool Switches::marks(PortId id, const Packet& packet, Time now) {
  const Port& port = fabric_.ports[id];
  if (port.plain_up_to < Bytes()) {
    stamp(id, packet, now);
  }
  const MarkingCurve& curve = extras_[id].marking;
  const Bytes queued = port.queued - extras_[id].header_bytes;
  if (packet.kind != PacketKind::data || queued <= curve.least) {
    return false;
  }
  // The draw does not depend on the time, so traffic that repeats is marked alike.
  const auto draw = [&] {
    const std::uint64_t place = packet.sequence % marking_cycle.count();
    return unit_interval(mix_bits(extras_[id].seed + (place << 32) +
                                  std::uint64_t{packet.upstream()} * 0x9e37'79b9 +
                                  static_cast<std::uint64_t>(queued.count())));
  };
  const bool is_marked = queued > curve.most || draw() * real(curve.most - curve.least) <
                                                    curve.probability * real(queued - curve.least);
  fabric_.record.ports[id].marks += is_marked ? 1 : 0;
  fabric_.has_marked = true;
  return is_marked;
}

[[gnu::always_inline]] inline void Switches::forward(PortId id, Port& port, const Packet& packet,
                                                     Time now) {
  const bool is_marked = port.queued > port.plain_up_to && marks(id, packet, now);
  fabric_.send(id, port, packet, now, is_marked ? marked_flag : 0);
}

[[gnu::always_inline]] inline void Switches::change_queue(PortId id, Port& port, Bytes difference,
                                                          Time now) {
  if (sampler.begins_before(now)) [[unlikely]] {
    sampler.sample_before(id, now);
  }
  port.queued += difference;
  if (difference > Bytes() && port.queued > port.peak_queue) {
    fabric_.record.ports[id].peak_queue = port.peak_queue = port.queued;
  }
}

[[gnu::always_inline]] inline void Switches::enqueue_or_trim(PortId id, Port& port,
                                                             const Packet& packet) {
  PortExtras& extras = extras_[id];
  if (packet.kind != PacketKind::data) {
    extras.headers.push(packet);
    extras.header_bytes += packet.bytes();
  } else if (port.queued - extras.header_bytes + packet.bytes() <= extras.limit) {
    port.queue.push(packet);
  } else {
    trim(id, port, packet);
    return;
  }
  change_queue(id, port, packet.bytes(), packet.time);
}

void Switches::trim(PortId id, Port& port, const Packet& packet) {
  const Time now = packet.time;
  const Bytes header = fabric_.rules.header;
  // At even odds the last in the queue gives way, so that no sender is locked out by its phase.
  const bool displaces =
      !port.queue.empty() &&
      mix_bits(extras_[id].seed + static_cast<std::uint64_t>(now.count()) + packet.upstream()) %
              2 ==
          0;
  Packet& trimmed = extras_[id].headers.extend() = displaces ? port.queue.back() : packet;
  const Bytes added = packet.bytes() - trimmed.bytes() + header;
  if (displaces) {
    port.queue.back() = packet;
  }
  trimmed.kind = PacketKind::trimmed;
  trimmed.size = static_cast<std::uint16_t>(header.count());
  ++fabric_.record.ports[id].trims;
  extras_[id].header_bytes += header;
  change_queue(id, port, added, now);
}

template <Switches::Charging charging>
[[gnu::always_inline]] inline void Switches::accept(PortId id, Port& port, const Packet& packet) {
  if (packet.is_frame()) [[unlikely]] {
    fabric_.receive_frame(packet);
    return;
  }
  if (charging == Charging::with_limits && !buffers.admit(packet)) {
    fabric_.drop(id, packet.pair, packet.note);
    return;
  }
  if (port.queued == Bytes() && port.free_at <= packet.time && !port.is_paused) {
    forward(id, port, packet, packet.time);
    if (charging == Charging::with_limits) {
      buffers.release(packet, packet.time);
    }
  } else if (charging == Charging::to_own_queue) {
    enqueue_or_trim(id, port, packet);
  } else {
    if (charging == Charging::without_limits) {
      buffers.count(packet, packet.bytes());
    }
    port.queue.push(packet);
    change_queue(id, port, packet.bytes(), packet.time);
  }
}

template <Switches::Charging charging>
[[gnu::always_inline]] inline void Switches::send_next(PortId id, Port& port) {
  const Time now = port.free_at;
  const bool is_header = charging == Charging::to_own_queue && !extras_[id].headers.empty();
  const Packet& packet = is_header ? extras_[id].headers.pop() : port.queue.pop();
  // The route of a packet that has waited long is no longer in the cache.
  if (constexpr std::uint32_t ahead = 3; port.queue.size() > ahead) {
    __builtin_prefetch(port.queue[port.queue.front_number() + ahead].hop);
  }
  if (is_header) {
    extras_[id].header_bytes -= packet.bytes();
  }
  change_queue(id, port, Bytes() - packet.bytes(), now);
  if (charging == Charging::without_limits) {
    buffers.count(packet, Bytes() - packet.bytes());
  }
  forward(id, port, packet, now);
  if (charging == Charging::with_limits) {
    buffers.release(packet, now);
  }
}

template <Switches::Charging charging>
void Switches::run_port(PortId id, std::span<const Packet> arrivals, Time end) {
  Port& port = fabric_.ports[id];
  if (port.queue.empty()) {
    port.queue.clear();
  }
  const auto send_before = [&](Time time) __attribute__((always_inline)) {
    while (port.queued > Bytes() && port.free_at < time && !port.is_paused) {
      send_next<charging>(id, port);
    }
  };
  for (const Packet& packet : arrivals) {
    send_before(packet.time);
    accept<charging>(id, port, packet);
  }
  send_before(end);
  if (!arrivals.empty()) {
    port.last_arrival = arrivals.back().time;
  }
}

void Switches::run_alone(PortId port, std::span<const Packet> arrivals, Time end) {
  if (fabric_.rules.sprays) {
    run_port<Charging::to_own_queue>(port, arrivals, end);
  } else {
    run_port<Charging::without_limits>(port, arrivals, end);
  }
}

void Switches::run_together(std::span<const PortId> ports, std::span<const Packet> arrivals,
                            Time start, Time end) {
  const PortId first = ports.front();
  earliest_.reset(ports.back() - first + 1, start, end);
  for (const PortId id : ports) {
    earliest_.set(id - first, next_departure(id));
  }
  // A PFC frame may have taken a port since its departure was planned.
  const auto send_before = [&](Time time) __attribute__((always_inline)) {
    while (earliest_.time() < time) {
      const PortId id = first + earliest_.port();
      for (const Time now = earliest_.time(); next_departure(id) <= now;) {
        send_next<Charging::with_limits>(id, fabric_.ports[id]);
      }
      earliest_.set(id - first, next_departure(id));
    }
  };
  for (const Packet& packet : arrivals) {
    send_before(packet.time);
    const PortId id = packet.port();
    const bool is_planned = next_departure(id) != Time::max();
    accept<Charging::with_limits>(id, fabric_.ports[id], packet);
    if (!is_planned) {
      earliest_.set(id - first, next_departure(id));
    }
  }
  send_before(end);
}

void Switches::arrive(const Packet& packet) {
  const PortId id = packet.port();
  if (fabric_.rules.sprays) {
    accept<Charging::to_own_queue>(id, fabric_.ports[id], packet);
  } else {
    accept<Charging::with_limits>(id, fabric_.ports[id], packet);
  }
}

void Switches::depart(PortId id, Time now) {
  while (next_departure(id) <= now) {
    if (fabric_.rules.sprays) {
      send_next<Charging::to_own_queue>(id, fabric_.ports[id]);
    } else {
      send_next<Charging::with_limits>(id, fabric_.ports[id]);
    }
  }
}

}  // namespace rankcast::packet
