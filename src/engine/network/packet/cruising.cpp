// The part of a NIC that sends trains. Once its connections have fallen into a cadence it
// *cruises*: it sleeps until the first packet that is not plain, or until something happens to it,
// and then works out what it has sent.

#include <algorithm>

#include "engine/network/packet/go_back_n.h"
#include "engine/network/packet/nics.h"

namespace rankcast::packet {

/// Returns false if the packet must travel for itself.
bool Nics::send_in_train(Nic& nic, std::uint32_t id, Bytes size, std::uint8_t flags, Time now) {
  const QueuePair& pair = fabric_.pairs[id];
  if (flags == 0 && trains_.admit(id, pair, now)) {
    trains_.add(id, {.start = now, .sequence = pair.next - rules_.given.payload});
    Port& port = fabric_.ports[nic.port];
    port.free_at = now + fabric_.full_packet_time(port);
    return true;
  }
  nic.cadence.clear();
  if (size < rules_.full_packet()) {
    trains_.unfold_latest(nic.port);
  }
  return false;
}

void Nics::try_to_cruise(Nic& nic, std::uint32_t id, Time now) {
  if (!nic.cadence.repeats_after({now, id}, nic.roster.ready_count())) {
    return;
  }
  const Time period = nic.cadence.period();
  std::int64_t rounds = (time_limit - now).count() / period.count();
  for (const Cadence::Beat& beat : nic.cadence.last_round()) {
    const QueuePair& pair = fabric_.pairs[beat.pair];
    const Time end = std::min(pair.clear_until, pair.control_timer);
    rounds = std::min({rounds, GoBackN::plain_packets_ahead(rules_, pair),
                       (end - picoseconds(1) - beat.time).count() / period.count()});
  }
  if (rounds > 1) {
    // It wakes for the last of those rounds, so as not to sleep past a change of cables.
    nic.cruise_end = nic.cadence.last_round().front().time + period * rounds;
  }
}

/// Brings a cruising NIC up to just before `now`.
void Nics::interrupt_cadence(Nic& nic, Time now) {
  if (nic.cruise_end != Time()) {
    nic.cruise_end = Time();
    nic.look_at = now;
    Port& port = fabric_.ports[nic.port];
    const Time period = nic.cadence.period();
    for (const Cadence::Beat& beat : nic.cadence.last_round()) {
      const std::int64_t count = (now - picoseconds(1) - beat.time).count() / period.count();
      if (count <= 0) {
        continue;
      }
      QueuePair& pair = fabric_.pairs[beat.pair];
      trains_.add(beat.pair, {beat.time + period, period, count, pair.next});
      pair.sent = pair.next += rules_.given.payload * count;
      if (const Time start = beat.time + period * count; start >= port.free_at) {
        port.free_at = start + fabric_.full_packet_time(port);
        nic.roster.pass_turn(pair.seat);
      }
      nic.roster.set_pace(pair.seat, nic.roster.pace_of(pair.seat) + period * count, port.free_at);
    }
  }
  nic.cadence.clear();
}

void Nics::stop_trains(PortId port, Time now) {
  if (trains_.are_enabled()) {
    interrupt_cadence(nic_at(port), now);
    trains_.unfold_all(port);
  }
}

}  // namespace rankcast::packet
