#include "engine/network/packet/fabric_state.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/random.h"

namespace rankcast::packet {
namespace {

/// Keeps the draws of losses apart from those of marks.
constexpr int loss_draw = 1;

std::uint32_t hash_seed(const Cluster& cluster) {
  const bool mimics_ns3 = cluster.transport && cluster.transport->ns3;
  return mimics_ns3 || cluster.seed == 0 ? 0 : static_cast<std::uint32_t>(mix_bits(cluster.seed));
}

}  // namespace

FabricState::FabricState(const Cluster& cluster, PacketRecord& record)
    : cluster_name(cluster.name),
      seed(cluster.seed),
      record(record),
      rules(cluster.transport ? *cluster.transport : Transport()),
      graph(cluster),
      paths(graph, rules.mimics_ns3 ? rules.given.payload : rules.full_packet(), rules.tick,
            hash_seed(cluster)),
      intact_paths(paths),
      longest(paths.longest_paths()),
      ports(graph.size()),
      is_withdrawn_(graph.size()) {
  for (PortId id = 0; id < graph.size(); ++id) {
    Port& port = ports[id];
    // A packet must not arrive at the instant at which it leaves.
    port.delay = std::max(graph[id].delay, rules.tick);
    port.at_switch = graph[id].at_switch;
    set_loss(id, usual_loss(id));
    set_rate(id, graph[id].rate);
    frame_paths_.push_back({id, graph[id].peer});
    for (const LinkStep& step : graph[id].history) {
      changes_.push_back({step, id});
    }
  }
  std::ranges::stable_sort(changes_, {}, &PortStep::time);
  describe_ports();
}

void FabricState::describe_ports() {
  record.protocol = rules.sprays ? "ultra-ethernet" : "roce";
  record.congestion_control = rules.control_name;
  record.device_names = graph.device_names();
  record.longest_round_trip = longest.round_trip;
  record.largest_window = longest.window;
  record.ports.clear();
  for (PortId id = 0; id < graph.size(); ++id) {
    const Socket& socket = graph[id];
    record.ports.push_back(
        {socket.device, id - graph.first_port(socket.device) + 1, socket.peer, socket.at_switch});
  }
}

double FabricState::usual_loss(PortId port) const {
  const DeviceId a = graph[port].device;
  const DeviceId b = graph[graph[port].peer].device;
  const auto own = rules.given.lossy_cables.find({std::min(a, b), std::max(a, b)});
  return own == rules.given.lossy_cables.end() ? rules.given.loss : own->second;
}

void FabricState::set_rate(PortId port, Rate rate) {
  SendingTimes& speed = speeds_[rate];
  if (speed.by_size.empty()) {
    speed.rate = rate;
    const Bytes smallest = std::min(
        {rules.header, rules.frame_size, rules.replies_directly() ? rules.header : rules.ack_size});
    for (Bytes size; size <= std::max(rules.largest_packet(), rules.frame_size); size += Bytes(1)) {
      const Time time = std::max(rules.time_to_send(size, rules.ticks_per_byte(rate)),
                                 picoseconds(rules.mimics_ns3 ? 0 : 1));
      speed.by_size.push_back(time);
      if (size >= smallest) {
        speed.most_bytes_per_picosecond =
            time == Time() ? std::numeric_limits<double>::infinity()
                           : std::max(speed.most_bytes_per_picosecond, real(size) / real(time));
      }
    }
  }
  ports[port].speed = &speed;
  ports[port].sending_times = speed.by_size.data();
}

void FabricState::set_loss(PortId port, double loss) {
  ports[port].loss = loss;
  ports[port].is_lossy = loss > 0;
}

bool FabricState::loses(PortId port, Time arrival, PacketKind kind, std::uint32_t pair,
                        std::uint32_t note) {
  const bool is_lost =
      kind < PacketKind::pause &&
      unit_interval(keyed_random(seed, loss_draw, port, arrival.count())) < ports[port].loss;
  if (is_lost) {
    drop(port, pair, note);
  }
  return is_lost;
}

void FabricState::drop(PortId port, std::uint32_t pair, std::uint32_t note) {
  ++record.ports[port].drops;
  has_dropped = true;
  pairs[pair].is_out_of_order = true;
  retire(pair, note);
}

void FabricState::release(std::uint32_t id) {
  QueuePair& pair = pairs[id];
  pair.is_open = false;
  for (const std::span<const PortId> circuit : pair.circuits) {
    circuits_.remove(circuit);
  }
  pair.circuits.clear();
  pairs.release(id);
}

void FabricState::insert_in_flight(const Packet& packet) {
  if (packet.time < later.end) {
    inboxes_for(packet.time).add(packet);
    const std::span<Packet> inbox = inboxes_for(packet.time).of(packet.port());
    for (auto at = inbox.end() - 1; at != inbox.begin() && packet.time < at[-1].time; --at) {
      std::iter_swap(at, at - 1);
    }
    return;
  }
  Fifo<Packet>& wire = ports[packet.upstream()].wire;
  if (wire.empty()) {
    newly_loaded.push_back(packet.upstream());
  }
  wire.insert_by_time(packet);
}

Packet FabricState::frame(PortId port, PacketKind kind, PortId cause) const {
  return {.hop = frame_paths_[port].data(),
          .pair = cause,
          .size = static_cast<std::uint16_t>(rules.frame_size.count()),
          .kind = kind};
}

void FabricState::receive_frame(const Packet& frame) {
  Port& port = ports[frame.port()];
  const Time time = frame.time + record.skipped;
  record.pause_events.push_back({time, frame.port(), frame.pair, frame.kind != PacketKind::resume});
  if (frame.kind == PacketKind::hold) {
    port.free_at = std::max(port.free_at, frame.time + hold_time);
    record.pause_events.push_back({time + hold_time, frame.port(), frame.pair, false});
  } else {
    port.is_paused = frame.kind == PacketKind::pause;
    port.free_at = std::max(port.free_at, frame.time);
  }
}

std::uint32_t FabricState::new_note(Time now) {
  const std::uint32_t id = notes.acquire();
  PacketNote& note = notes[id];
  note.sent = now;
  note.load = 0;
  note.hops.clear();
  return id;
}

std::uint32_t FabricState::connect(PortId source, PortId destination, std::uint16_t source_port) {
  const std::uint32_t id = pairs.acquire();
  pair_count_ = std::max(pair_count_, id + 1);
  QueuePair& pair = pairs[id];
  pair = {.is_open = true,
          .line_rate = graph[source].rate,
          .requests = std::move(pair.requests),
          .source = source,
          .destination = destination,
          .tuple = {graph[source].device, graph[destination].device, source_port},
          .circuits = std::move(pair.circuits)};
  pair.requests.clear();
  pair.circuit = find_circuit(pair, 0);
  const std::span<const PortId> circuit = pair.circuits.back();
  pair.span = paths.span_of({circuit.begin(), std::ranges::find(circuit, destination)});
  const PathFacts facts = facts_of(pair);
  pair.full_window = rules.has_window ? facts.window : Bytes::max();
  pair.control = rules.control.make(facts);
  if (rules.sprays) {
    pair.spray = std::make_unique<SprayState>(rules.given.spraying, facts.seed);
  }
  return id;
}

PathFacts FabricState::facts_of(const QueuePair& pair) const {
  const bool is_global = rules.conventions.one_round_trip;
  return {.line_rate = pair.line_rate,
          .round_trip = std::max(is_global ? longest.round_trip : pair.span.round_trip, rules.tick),
          .window = std::max(is_global ? longest.window : pair.span.window(), Bytes(1)),
          .longest_round_trip = std::max(longest.round_trip, rules.tick),
          .payload = rules.given.payload,
          .seed = keyed_random(seed, pair.source, pair.destination, pair.tuple.source_port)};
}

const PortId* FabricState::find_circuit(QueuePair& pair, std::uint8_t entropy) {
  // With no way left, packets keep to a broken one, and are sent again until it is mended.
  PathFinder& finder = is_cut_off(pair) ? intact_paths : paths;
  FiveTuple tuple = pair.tuple;
  tuple.source_port = static_cast<std::uint16_t>(tuple.source_port + entropy);
  circuit_.clear();
  finder.append(pair.source, pair.destination, tuple, circuit_);
  finder.append(pair.destination, pair.source, tuple.reversed(), circuit_);
  circuit_.push_back(pair.source);
  if (pair.circuits.empty() || !std::ranges::equal(circuit_, pair.circuits.back())) {
    pair.circuits.push_back(circuits_.add(circuit_));
  }
  return pair.circuits.back().data();
}

Time FabricState::next_change_after(Time time) const {
  const auto next = std::ranges::upper_bound(changes_, time + record.skipped, {}, &PortStep::time);
  return next == changes_.end() ? Time::max() : next->time - record.skipped;
}

bool FabricState::change_cables(Time time) {
  const std::size_t before = applied_changes_;
  bool changes_routes = false;
  while (applied_changes_ < changes_.size() &&
         changes_[applied_changes_].time <= time + record.skipped) {
    const PortStep& step = changes_[applied_changes_++];
    set_loss(step.port, step.bandwidth == Rate() ? 1 : usual_loss(step.port));
    set_rate(step.port, step.bandwidth == Rate() ? graph[step.port].rate : step.bandwidth);
    if (is_withdrawn_[step.port] != step.is_withdrawn) {
      changes_routes = true;
      is_withdrawn_[step.port] = step.is_withdrawn;
      // Routes avoid a cable of which either direction is withdrawn.
      const PortId peer = graph[step.port].peer;
      paths.set_down(step.port, step.is_withdrawn || is_withdrawn_[peer]);
      paths.set_down(peer, step.is_withdrawn || is_withdrawn_[peer]);
    }
  }
  if (changes_routes) {
    reroute();
  }
  return applied_changes_ > before;
}

void FabricState::reroute() {
  for (std::uint32_t id = 0; id < pair_count_; ++id) {
    if (QueuePair& pair = pairs[id]; pair.is_open && pair.spray) {
      pair.spray->circuits = {};
    } else if (pair.is_open) {
      pair.circuit = find_circuit(pair, 0);
    }
  }
}

}  // namespace rankcast::packet
