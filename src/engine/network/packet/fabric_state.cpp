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
      changes_(rules.given.changes) {
  std::ranges::stable_sort(changes_, {}, &CableChange::time);
  for (PortId id = 0; id < graph.size(); ++id) {
    Port& port = ports[id];
    // A packet must not arrive at the instant at which it leaves.
    port.delay = std::max(graph[id].delay, rules.tick);
    port.at_switch = graph[id].at_switch;
    port.loss = usual_loss(id);
    set_rate(id, graph[id].rate);
    frame_paths_.push_back({id, graph[id].peer});
  }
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

bool FabricState::is_lost(PortId port, const Packet& packet) const {
  return !packet.is_frame() &&
         unit_interval(keyed_random(seed, loss_draw, port, packet.time.count())) < ports[port].loss;
}

void FabricState::drop(PortId port, const Packet& packet) {
  ++record.ports[port].drops;
  pairs[packet.pair].is_out_of_order = true;
  retire(packet);
}

void FabricState::insert_in_flight(const Packet& packet) {
  if (packet.time < coming.end) {
    std::vector<Packet>& inbox = coming.by_port[packet.port()];
    coming.add(packet);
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
  pair = {.requests = std::move(pair.requests),
          .is_open = true,
          .source = source,
          .destination = destination,
          .tuple = {graph[source].device, graph[destination].device, source_port}};
  pair.requests.clear();
  pair.circuit = find_circuit(pair, 0);
  const std::vector<PortId>& circuit = pair.circuits.back();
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
  return {.line_rate = graph[pair.source].rate,
          .round_trip = std::max(is_global ? longest.round_trip : pair.span.round_trip, rules.tick),
          .window = std::max(is_global ? longest.window : pair.span.window(), Bytes(1)),
          .longest_round_trip = std::max(longest.round_trip, rules.tick),
          .payload = rules.given.payload,
          .seed = keyed_random(seed, pair.source, pair.destination, pair.tuple.source_port)};
}

const PortId* FabricState::find_circuit(QueuePair& pair, std::uint8_t entropy) {
  // With no way left, packets keep to a broken one, and are sent again until it is mended.
  PathFinder& finder = paths.switches_between(pair.source, pair.destination) ? paths : intact_paths;
  FiveTuple tuple = pair.tuple;
  tuple.source_port = static_cast<std::uint16_t>(tuple.source_port + entropy);
  std::vector<PortId>& circuit = pair.circuits.emplace_back();
  circuit.reserve(2 * finder.switches_between(pair.source, pair.destination).value_or(0) + 3);
  finder.append(pair.source, pair.destination, tuple, circuit);
  finder.append(pair.destination, pair.source, tuple.reversed(), circuit);
  circuit.push_back(pair.source);
  return circuit.data();
}

Time FabricState::next_change_after(Time time) const {
  const auto next =
      std::ranges::upper_bound(changes_, time + record.skipped, {}, &CableChange::time);
  return next == changes_.end() ? Time::max() : next->time - record.skipped;
}

bool FabricState::change_cables(Time time) {
  const std::size_t before = applied_changes_;
  while (applied_changes_ < changes_.size() &&
         changes_[applied_changes_].time <= time + record.skipped) {
    change_cable(changes_[applied_changes_++]);
  }
  return applied_changes_ > before;
}

void FabricState::change_cable(const CableChange& change) {
  const bool is_down = change.scale == 0;
  for (PortId near = graph.first_port(change.a); near < graph.end_port(change.a); ++near) {
    if (graph[graph[near].peer].device != change.b) {
      continue;
    }
    for (const PortId port : {near, graph[near].peer}) {
      paths.set_down(port, is_down);
      ports[port].loss = is_down ? 1 : usual_loss(port);
      const double rate = real(graph[port].rate) * (is_down ? 1 : change.scale);
      set_rate(port, Rate(std::max<std::int64_t>(1, static_cast<std::int64_t>(rate))));
    }
  }
  for (std::uint32_t id = 0; id < pair_count_; ++id) {
    if (QueuePair& pair = pairs[id]; pair.is_open && pair.spray) {
      pair.spray->circuits = {};
    } else if (pair.is_open) {
      pair.circuit = find_circuit(pair, 0);
    }
  }
}

}  // namespace rankcast::packet
