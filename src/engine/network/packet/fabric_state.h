#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "cluster/cluster.h"
#include "engine/contract/packet_record.h"
#include "engine/event/pool.h"
#include "engine/network/packet/circuit_store.h"
#include "engine/network/packet/fifo.h"
#include "engine/network/packet/inboxes.h"
#include "engine/network/packet/packet.h"
#include "engine/network/packet/path_finder.h"
#include "engine/network/packet/port_graph.h"
#include "engine/network/packet/queue_pair.h"
#include "engine/network/packet/transport_rules.h"

namespace rankcast::packet {

inline constexpr Time hold_time = microseconds(10);

/// How long a port of one rate takes for a packet of each size.
struct SendingTimes {
  Rate rate;
  std::vector<Time> by_size;
  double most_bytes_per_picosecond = 0;  ///< Rounding can put it above the rate.
};

struct alignas(64) Port {
  Time free_at;
  Time delay;
  const Time* sending_times = nullptr;
  Fifo<Packet> queue;  ///< At a switch.
  Bytes queued;
  /// A packet that leaves more than this behind it needs a closer look; -1 if all do.
  Bytes plain_up_to;

  Fifo<Packet> wire;  ///< What has left, unless it went straight into an inbox.
  Bytes peak_queue;
  std::uint32_t owner = 0;  ///< Among the switches, or among the NICs.
  bool at_switch = false;
  bool is_paused = false;
  bool is_lossy = false;
  double loss = 0;
  const SendingTimes* speed = nullptr;
  Time last_arrival;  ///< At a switch; it may be an earlier one.
};

/// What switches, NICs and drivers share: the ports, their cables and the connections.
class FabricState {
 public:
  FabricState(const Cluster& cluster, PacketRecord& record);

  /// The port begins to send the packet at `start`, when it must be free.
  [[gnu::always_inline]] void send(PortId id, Port& port, const Packet& packet, Time start,
                                   std::uint8_t added_flags = 0) {
    port.free_at = start + port.sending_times[packet.size];
    const Time arrival = port.free_at + port.delay;
    const PortId* const hop = packet.hop + 1;
    ++record.hops;
    if (port.is_lossy && loses(id, arrival, packet.kind, packet.pair, packet.note)) [[unlikely]] {
      return;
    }
    // Written in place: a packet that is changed and then copied stalls the processor.
    Packet& sent = arrival < later.end ? inboxes_for(arrival).extend(*hop) : extend_wire(id, port);
    sent = packet;
    sent.time = arrival;
    sent.hop = hop;
    sent.flags = packet.flags | added_flags;
  }

  /// Puts a packet on the cable before its port, among those that left earlier and later.
  void insert_in_flight(const Packet& packet);
  [[nodiscard]] Time full_packet_time(const Port& port) const {
    return port.sending_times[rules.full_packet().count()];
  }

  /// A PFC frame for the far end of this port's cable.
  [[nodiscard]] Packet frame(PortId port, PacketKind kind, PortId cause) const;
  void receive_frame(const Packet& frame);

  void drop(PortId port, std::uint32_t pair, std::uint32_t note);
  /// A packet with this pair and note has ended its journey.
  void retire(std::uint32_t id, std::uint32_t note) {
    if (note != no_note) {
      notes.release(note);
    }
    QueuePair& pair = pairs[id];
    if (--pair.packets_alive == 0 && !pair.is_open) [[unlikely]] {
      release(id);
    }
  }
  /// The connection has no packet left, and will have none.
  void release(std::uint32_t id);
  std::uint32_t new_note(Time now);
  /// The receiver has the whole of the connection's next message.
  void deliver(QueuePair& pair, Time now) {
    if (!rules.mimics_ns3) {
      notices.push_back({now, pair.requests[pair.delivering].id, true});
    }
    ++pair.delivering;
  }

  /// There must be a path between the two ports of hosts, at least while all cables work.
  std::uint32_t connect(PortId source, PortId destination, std::uint16_t source_port);
  [[nodiscard]] PathFacts facts_of(const QueuePair& pair) const;
  const PortId* find_circuit(QueuePair& pair, std::uint8_t entropy);

  /// When the first change of cables after `time` happens.
  [[nodiscard]] Time next_change_after(Time time) const;
  /// Applies the changes up to and including `time`, and tells whether there were any.
  bool change_cables(Time time);
  [[nodiscard]] bool is_cut_off(const QueuePair& pair) {
    return !paths.switches_between(pair.source, pair.destination);
  }
  [[nodiscard]] std::uint32_t pair_count() const { return pair_count_; }

  const std::string& cluster_name;
  const std::uint64_t seed;
  PacketRecord& record;
  const TransportRules rules;
  const PortGraph graph;
  PathFinder paths;
  PathFinder intact_paths;  ///< As if no cable had failed.
  const LongestPaths longest;
  std::vector<Port> ports;
  Pool<QueuePair> pairs;
  Pool<PacketNote> notes;
  std::vector<MessageNotice> notices;
  // Since a driver last cleared them.
  bool has_marked = false;
  bool has_dropped = false;

  PacketRooms rooms;
  /// The next two windows. A packet that arrives in one of them skips the wire.
  Inboxes coming{rooms};
  Inboxes later{rooms};
  Inboxes& inboxes_for(Time arrival) {
    const std::array both{&coming, &later};  // Indexed, since a branch would be mispredicted.
    return *both[arrival < coming.end ? 0 : 1];
  }
  /// The ports whose wire has been given a packet while empty. The driver takes them.
  std::vector<PortId> newly_loaded;
  /// The NICs that have been sent a reply directly. The driver takes them.
  std::vector<PortId> newly_answered;

 private:
  struct PortStep : LinkStep {
    PortId port = 0;
  };

  Packet& extend_wire(PortId id, Port& port) {
    if (port.wire.empty()) {
      port.wire.clear();
      newly_loaded.push_back(id);
    }
    return port.wire.extend();
  }
  /// Draws whether the cable loses a packet, and drops it if so.
  bool loses(PortId port, Time arrival, PacketKind kind, std::uint32_t pair, std::uint32_t note);
  [[nodiscard]] double usual_loss(PortId port) const;
  void set_rate(PortId port, Rate rate);
  void set_loss(PortId port, double loss);
  void reroute();
  void describe_ports();

  std::map<Rate, SendingTimes> speeds_;
  std::vector<std::array<PortId, 2>> frame_paths_;
  CircuitStore circuits_;
  std::vector<PortId> circuit_;    ///< Scratch space.
  std::vector<PortStep> changes_;  ///< By time.
  std::vector<bool> is_withdrawn_;
  std::size_t applied_changes_ = 0;
  std::uint32_t pair_count_ = 0;
};

}  // namespace rankcast::packet
