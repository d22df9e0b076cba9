#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/fabric_state.h"
#include "engine/network/packet/shared_buffers.h"

namespace rankcast::packet {

/// Evenly spaced full packets of one connection, none of which asks for anything.
struct Train {
  Time start;  ///< When the first begins to leave its NIC.
  Time spacing;
  std::int64_t count = 1;
  Bytes sequence;  ///< Of the first.
};

/// Keeps packets out of the switches where their times follow from a formula.
///
/// A connection's path is *clear* if each of its ports has the NIC's rate, has no backlog, and is
/// fed by one cable alone. A full packet then never waits, and delays nothing but a shorter packet
/// just behind it. So it is only noted in a train. When a short packet follows or other traffic
/// comes, the packets that are under way are *unfolded* onto the cables that they have reached.
class Trains {
 public:
  Trains(FabricState& fabric, SharedBuffers& buffers) : fabric_(fabric), buffers_(buffers) {}

  /// For a driver whose switches run `window` ahead at most. Does nothing if the transport has
  /// something to do for each packet.
  void enable(Time window);
  [[nodiscard]] bool are_enabled() const { return window_ > Time(); }

  /// Whether a plain packet that leaves at `now` may go in a train.
  bool admit(std::uint32_t id, const QueuePair& pair, Time now) {
    return now < pair.clear_until || (now >= pair.next_inspection && inspect(id, now));
  }
  void add(std::uint32_t id, const Train& train);

  /// The connection is about to use its circuit.
  void occupy(std::uint32_t id);
  /// None of its packets is left in the fabric.
  void vacate(std::uint32_t id);
  /// The switch has run up to the frontier, and may have sent PFC frames if it `was_near_limits`.
  void check_switch(std::uint32_t owner, bool was_near_limits);
  /// No train is under way at that time.
  void follow_cable_change(Time time);

  /// Before a short packet: the last packet of each of the NIC's connections.
  void unfold_latest(PortId nic);
  /// Its paths are no longer clear.
  void unfold_all(PortId nic);

  Time frontier;  ///< The switches and receivers have run until just before this.
  /// The NICs whose trains must be unfolded, since their paths are no longer clear. The driver
  /// takes them.
  std::vector<PortId> disturbed;

 private:
  static constexpr PortId no_port = 0xffff'ffff;

  /// The connections through a switch port, by the port that feeds it with each.
  struct PortUse {
    std::int64_t count = 0;
    std::int64_t feeder_sum = 0;
    std::int64_t square_sum = 0;
    PortId train_source = no_port;  ///< The NIC that last found it clear.

    [[nodiscard]] bool has_one_feeder() const {
      return Work{count} * square_sum == Work{feeder_sum} * feeder_sum;
    }
  };
  struct Journey {
    std::vector<const PortId*> circuits;  ///< Those that it occupies.
    Fifo<Train> trains;
    Bytes arrived;  ///< The end of the last train that has been dropped from them.
    Time transit;   ///< Of a full packet.
    std::int64_t links = 0;
    bool ends_in_train = false;  ///< No later packet has been unfolded.
  };

  bool inspect(std::uint32_t id, Time now);
  [[nodiscard]] bool is_clear(PortId id, const Port& source, Time now) const;
  void count_use(const PortId* circuit, std::int64_t change);
  void disturb(PortUse& use);
  void drop_arrived(Journey& journey) const;
  void unfold_last(std::uint32_t id);
  void measure_settling();

  FabricState& fabric_;
  SharedBuffers& buffers_;
  Time window_;
  Time settling_;  ///< By then a cable has delivered all that was sent on it.
  Time steady_from_;
  std::vector<PortUse> uses_;
  std::vector<Journey> journeys_;                        ///< By connection.
  std::vector<std::vector<std::uint32_t>> clear_pairs_;  ///< By a NIC's port.
  std::vector<Time> calm_from_;  ///< By switch: when its last PFC frame has had its effect.
};

}  // namespace rankcast::packet
