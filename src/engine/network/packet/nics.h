#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/cadence.h"
#include "engine/network/packet/fabric_state.h"
#include "engine/network/packet/roster.h"
#include "engine/network/packet/trains.h"

namespace rankcast::packet {

/// The ports of all hosts. Each has two halves. What the receiving half does depends on arrivals
/// alone, so it may run ahead of the sending half, which must wait for the engine's messages.
class Nics {
 public:
  /// Numbers the NICs in Port::owner.
  Nics(FabricState& fabric, Trains& trains);

  /// Takes packets in the order of their arrival.
  void receive(PortId port, std::span<const Packet> arrivals);
  /// Runs the sending half until just before `end`. It must have received all up to there.
  void advance(PortId port, Time end);
  /// The sending half must have run until just before `now`.
  void post(std::uint32_t pair, WorkRequest request, Time now);

  [[nodiscard]] Time next_event(PortId port) const;
  /// No message that reports when it is sent starts its last packet before the result. The sending
  /// half has run until just before `now`. The result is only made tight if it is before `end`.
  Time earliest_last_packet(PortId port, Time now, Time end) {
    Nic& nic = nic_at(port);
    if (nic.awaited_messages == 0) {
      return Time::max();
    }
    return nic.last_packet_bound >= end ? nic.last_packet_bound : renew_last_packet_bound(nic, now);
  }
  /// Forgets what it has concluded from the speeds of ports, and gives up the messages of the
  /// connections that have no path left.
  void follow_cable_change(Time now);
  // For these two, the sending half must have run until just before `now`.
  void stop_cruising(PortId port, Time now) { interrupt_cadence(nic_at(port), now); }
  /// Also unfolds all its trains.
  void stop_trains(PortId port, Time now);

  /// When an idle connection was back at its full rate, or Time::max() if it is not by `now`.
  Time comes_to_rest(std::uint32_t pair, Time now);
  /// Takes bytes that have not been sent off the connection's first unsent message.
  void shorten_message(std::uint32_t pair, Bytes bytes);

 private:
  struct Nic {
    Time look_at = Time::max();  ///< When it next looks for data to send, if its port is free.
    Time timeout_at = Time::max();
    /// If not zero, it repeats its cadence until then, and its connections' counts are stale.
    Time cruise_end;
    Fifo<Packet> replies;   ///< From the receiving half, each with the time at which it is ready.
    Fifo<Packet> feedback;  ///< Likewise: the ACKs and frames that have arrived.
    Roster roster;
    Time pacing_timer = Time::max();
    PortId port = 0;
    std::uint32_t awaited_messages = 0;  ///< Unsent, and with reports_sent.
    Time last_packet_bound;
    std::uint32_t holds_left = 0;
    Time next_hold_at;
    Cadence cadence;
  };

  Nic& nic_at(PortId port) { return nics_[fabric_.ports[port].owner]; }
  [[nodiscard]] Time next_look(const Nic& nic, const Port& port) const;
  Time renew_last_packet_bound(Nic& nic, Time now);
  [[nodiscard]] Time last_packet_bound(const QueuePair& pair, Time now) const;

  template <typename Protocol>
  void receive_as(Nic& nic, std::span<const Packet> arrivals);
  template <typename Protocol>
  void advance_as(Nic& nic, Time end);
  template <typename Protocol>
  void look(Nic& nic, Port& port, Time now);
  template <typename Protocol>
  void send_data(Nic& nic, Port& port, std::uint32_t seat, Time now);
  template <typename Protocol>
  void take_feedback(Nic& nic, const Packet& packet);
  template <typename Protocol>
  void check_timeouts(Nic& nic, Time now);

  void prefetch_feedback(const Nic& nic, Time end) const;
  void reply_directly(Packet reply);
  void announce_acknowledged(const Packet& reply);
  void tell_control(Nic& nic, QueuePair& pair, const Packet& reply, Feedback news);
  void wait_for_pacing(Nic& nic, Time now) const;
  void finish_sending(Nic& nic, QueuePair& pair);
  void run_control_timers(QueuePair& pair, Time now);
  void follow_control(QueuePair& pair) const;
  void move_pending_packet(Nic& nic, const QueuePair& pair, double old_ticks_per_byte, Time now);
  void abandon_messages(std::uint32_t pair, Time now);
  void restart(QueuePair& pair);
  void unseat(Nic& nic, QueuePair& pair);

  // In cruising.cpp.
  bool send_in_train(Nic& nic, std::uint32_t pair, Bytes size, std::uint8_t flags, Time now);
  void try_to_cruise(Nic& nic, std::uint32_t pair, Time now);
  void interrupt_cadence(Nic& nic, Time now);

  FabricState& fabric_;
  Trains& trains_;
  const TransportRules& rules_;
  Time timeout_;
  std::vector<Nic> nics_;
};

}  // namespace rankcast::packet
