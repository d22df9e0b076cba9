#include "engine/network/packet/trains.h"

#include <algorithm>
#include <utility>

namespace rankcast::packet {

void Trains::enable(Time window) {
  const TransportRules& rules = fabric_.rules;
  if (!rules.replies_directly() || !rules.restarts_at_rest()) {
    return;
  }
  window_ = window;
  uses_.resize(fabric_.ports.size());
  clear_pairs_.resize(fabric_.ports.size());
  calm_from_.resize(buffers_.switch_count());
  measure_settling();
}

void Trains::measure_settling() {
  for (const Port& port : fabric_.ports) {
    settling_ = std::max(settling_, 3 * (port.delay + fabric_.full_packet_time(port)));
  }
}

void Trains::disturb(PortUse& use) {
  if (use.train_source != no_port) {
    disturbed.push_back(std::exchange(use.train_source, no_port));
  }
}

void Trains::count_use(const PortId* circuit, std::int64_t change) {
  for (const PortId* hop = circuit + 1; fabric_.ports[*hop].at_switch; ++hop) {
    PortUse& use = uses_[*hop];
    const std::int64_t feeder = hop[-1];
    use.count += change;
    use.feeder_sum += change * feeder;
    use.square_sum += change * feeder * feeder;
    if (change > 0 && !use.has_one_feeder()) {
      disturb(use);
    }
  }
}

void Trains::occupy(std::uint32_t id) {
  journeys_.resize(std::max<std::size_t>(journeys_.size(), id + 1));
  std::vector<const PortId*>& circuits = journeys_[id].circuits;
  if (const PortId* circuit = fabric_.pairs[id].circuit;
      circuits.empty() || circuits.back() != circuit) {
    circuits.push_back(circuit);
    count_use(circuit, 1);
  }
}

void Trains::vacate(std::uint32_t id) {
  Journey& journey = journeys_[id];
  for (const PortId* circuit : journey.circuits) {
    count_use(circuit, -1);
  }
  journey.circuits.clear();
  journey.trains.clear();
  QueuePair& pair = fabric_.pairs[id];
  std::erase(clear_pairs_[pair.source], id);
  pair.clear_until = pair.next_inspection = Time();
  pair.is_out_of_order = false;
}

void Trains::check_switch(std::uint32_t owner, bool was_near_limits) {
  if (was_near_limits || buffers_.may_fill(owner, window_)) {
    calm_from_[owner] = frontier + settling_;
    const auto [first, end] = buffers_.ports_of(owner);
    for (PortId port = first; port < end; ++port) {
      disturb(uses_[port]);
    }
  }
}

void Trains::follow_cable_change(Time time) {
  frontier = time;
  measure_settling();
  steady_from_ = time + settling_;
  for (PortId port = 0; port < clear_pairs_.size(); ++port) {
    unfold_all(port);
  }
  for (std::uint32_t id = 0; id < journeys_.size(); ++id) {
    if (!journeys_[id].circuits.empty()) {
      occupy(id);
    }
  }
  disturbed.clear();
}

bool Trains::is_clear(PortId id, const Port& source, Time now) const {
  const Port& port = fabric_.ports[id];
  if (port.speed != source.speed || port.loss > 0 || port.is_paused) {
    return false;
  }
  // The next full packet comes at least its own sending time after the last arrival.
  return !port.at_switch ||
         (uses_[id].has_one_feeder() && port.queued == Bytes() &&
          port.free_at <= std::max(frontier, port.last_arrival + fabric_.full_packet_time(port)) &&
          now >= calm_from_[port.owner] && !buffers_.may_fill(port.owner, window_));
}

bool Trains::inspect(std::uint32_t id, Time now) {
  QueuePair& pair = fabric_.pairs[id];
  pair.next_inspection = frontier + 2 * window_;
  if (pair.is_out_of_order || pair.clear_until > Time() || now < steady_from_) {
    return false;
  }
  const Port& source = fabric_.ports[pair.source];
  Time transit;
  const PortId* end = pair.circuit;
  for (; *end != pair.destination; ++end) {
    if (!is_clear(*end, source, now)) {
      return false;
    }
    transit += fabric_.full_packet_time(source) + fabric_.ports[*end].delay;
  }
  const Time until = fabric_.next_change_after(now) - transit;
  if (until <= now) {
    return false;
  }
  pair.clear_until = until;
  journeys_[id].transit = transit;
  journeys_[id].links = end - pair.circuit;
  clear_pairs_[pair.source].push_back(id);
  for (const PortId* hop = pair.circuit + 1; hop < end; ++hop) {
    uses_[*hop].train_source = pair.source;
  }
  return true;
}

void Trains::drop_arrived(Journey& journey) const {
  for (Fifo<Train>& trains = journey.trains; !trains.empty(); trains.pop()) {
    const Train& train = trains.front();
    if (train.start + train.spacing * (train.count - 1) + journey.transit >= frontier) {
      return;
    }
    journey.arrived = train.sequence + fabric_.rules.given.payload * train.count;
  }
}

void Trains::add(std::uint32_t id, const Train& train) {
  Journey& journey = journeys_[id];
  drop_arrived(journey);
  journey.trains.push(train);
  journey.ends_in_train = true;
  fabric_.record.hops += static_cast<std::uint64_t>(train.count * journey.links);
  fabric_.record.packets_in_trains += static_cast<std::uint64_t>(train.count);
}

/// The last packet of the connection's trains, which has not arrived.
void Trains::unfold_last(std::uint32_t id) {
  QueuePair& pair = fabric_.pairs[id];
  Journey& journey = journeys_[id];
  Train& train = journey.trains.back();
  --train.count;
  const Bytes sequence = train.sequence + fabric_.rules.given.payload * train.count;
  Packet packet{.time = train.start + train.spacing * train.count,
                .hop = pair.circuit,
                .pair = id,
                .sequence = static_cast<std::uint32_t>(sequence.count()),
                .size = static_cast<std::uint16_t>(fabric_.rules.full_packet().count())};
  if (train.count == 0) {
    journey.trains.pop_back();
  }
  do {
    Port& port = fabric_.ports[*packet.hop++];
    port.last_arrival = std::max(port.last_arrival, packet.time);
    packet.time += fabric_.full_packet_time(port);
    port.free_at = std::max(port.free_at, packet.time);
    packet.time += port.delay;
  } while (packet.time < frontier);
  fabric_.record.hops -= static_cast<std::uint64_t>(journey.links - (packet.hop - pair.circuit));
  --fabric_.record.packets_in_trains;
  ++pair.packets_alive;
  fabric_.insert_in_flight(packet);
}

void Trains::unfold_latest(PortId nic) {
  for (const std::uint32_t id : clear_pairs_[nic]) {
    Journey& journey = journeys_[id];
    drop_arrived(journey);
    if (!journey.trains.empty() && std::exchange(journey.ends_in_train, false)) {
      unfold_last(id);
    }
  }
}

void Trains::unfold_all(PortId nic) {
  for (const std::uint32_t id : clear_pairs_[nic]) {
    Journey& journey = journeys_[id];
    for (drop_arrived(journey); !journey.trains.empty(); drop_arrived(journey)) {
      unfold_last(id);
    }
    QueuePair& pair = fabric_.pairs[id];
    pair.expected = std::max(pair.expected, journey.arrived);
    pair.clear_until = Time();
  }
  clear_pairs_[nic].clear();
}

}  // namespace rankcast::packet
