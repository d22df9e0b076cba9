#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/earliest_port.h"
#include "engine/network/packet/fabric_state.h"
#include "engine/network/packet/queue_sampler.h"
#include "engine/network/packet/shared_buffers.h"

namespace rankcast::packet {

/// The output ports of all switches. At one instant, all arrivals come before the departures of
/// packets that were waiting.
class Switches {
 public:
  explicit Switches(FabricState& fabric);

  /// Sets the thresholds that depend on the speeds of cables.
  void follow_speeds();

  // These two must be called in the order of time for all the ports of a switch.
  void arrive(const Packet& packet);
  /// Sends what may start at `now`.
  void depart(PortId port, Time now);

  /// Runs one port on its own through its sorted arrivals, until just before `end`. The switch
  /// must stay clear of its buffer's limits meanwhile (SharedBuffers::stays_clear).
  void run_alone(PortId port, std::span<const Packet> arrivals, Time end);
  /// Near the limits of its buffer, a switch needs all its events in order. `ports` are those that
  /// have work, in ascending order.
  void run_together(std::span<const PortId> ports, std::span<const Packet> arrivals, Time start,
                    Time end);

  [[nodiscard]] Time next_departure(PortId id) const {
    const Port& port = fabric_.ports[id];
    return port.queued > Bytes() && !port.is_paused ? port.free_at : Time::max();
  }

  SharedBuffers buffers;
  QueueSampler sampler;

 private:
  /// How waiting packets are charged.
  enum class Charging : std::uint8_t { with_limits, without_limits, to_own_queue };

  /// What few packets need.
  struct PortExtras {
    MarkingCurve marking;
    std::uint64_t seed = 0;
    Fifo<Packet> headers;  ///< Under trimming, ACKs and trimmed packets go first.
    Bytes header_bytes;
    Bytes limit;
    // Telemetry.
    Bytes sent;
    Bytes previous_size;
    Time previous_time;
    double load = 0;
  };

  template <Charging charging>
  void run_port(PortId id, std::span<const Packet> arrivals, Time end);
  template <Charging charging>
  void accept(PortId id, Port& port, const Packet& packet);
  template <Charging charging>
  void send_next(PortId id, Port& port);
  void enqueue_or_trim(PortId id, Port& port, const Packet& packet);
  void trim(PortId id, Port& port, const Packet& packet);
  void change_queue(PortId id, Port& port, Bytes difference, Time now);
  void forward(PortId id, Port& port, const Packet& packet, Time now);
  [[nodiscard]] bool marks(PortId id, const Packet& packet, Time now);
  void stamp(PortId id, const Packet& packet, Time now);

  FabricState& fabric_;
  std::vector<PortExtras> extras_;
  EarliestPort earliest_;
};

}  // namespace rankcast::packet
