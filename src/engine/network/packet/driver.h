#pragma once

#include <cstdint>
#include <memory>

#include "engine/network/packet/fabric_state.h"
#include "engine/network/packet/nics.h"
#include "engine/network/packet/switches.h"
#include "engine/network/packet/trains.h"

namespace rankcast::packet {

/// A fabric with all its devices.
struct PacketFabric {
  PacketFabric(const Cluster& cluster, PacketRecord& record)
      : state(cluster, record),
        switches(state),
        trains(state, switches.buffers),
        nics(state, trains) {}

  [[nodiscard]] Time next_event(PortId port) const {
    return state.ports[port].at_switch ? switches.next_departure(port) : nics.next_event(port);
  }

  /// Applies the changes up to and including `now`. All devices must have run until just before.
  void change_cables(Time now) {
    if (state.change_cables(now)) {
      switches.follow_speeds();
      trains.follow_cable_change(now);
      nics.follow_cable_change(now);
    }
  }

  FabricState state;
  Switches switches;
  Trains trains;
  Nics nics;
};

/// Takes a fabric through time, in step with the engine. At each instant the calls are reach(),
/// any number of post(), and close(). All drivers give the same notices.
class PacketDriver {
 public:
  virtual ~PacketDriver() = default;

  /// Afterwards FabricState::notices has had all that is due up to and including `now`.
  virtual void reach(Time now) = 0;
  virtual void post(std::uint32_t pair, const WorkRequest& request, Time now) = 0;
  /// Brings the counts of a NIC's connections up to `now`, so that they may be read or changed.
  virtual void catch_up(PortId /*nic*/, Time /*now*/) {}
  /// Returns when reach() must next be called; Time::max() if nothing more can happen.
  virtual Time close(Time now) = 0;
};

/// The reference: every arrival and departure is an event on a timing wheel.
std::unique_ptr<PacketDriver> make_wheel_driver(PacketFabric& fabric);
/// The fast path: each port works through a window of time at once.
std::unique_ptr<PacketDriver> make_batch_driver(PacketFabric& fabric, bool forms_trains);
/// Plays traffic back that has been simulated before, if the transport allows that.
std::unique_ptr<PacketDriver> reusing_episodes(PacketFabric& fabric,
                                               std::unique_ptr<PacketDriver> driver);
/// Approximate: jumps over the stretches in which every busy connection keeps its rate.
std::unique_ptr<PacketDriver> skipping_steady_states(PacketFabric& fabric,
                                                     std::unique_ptr<PacketDriver> driver);

}  // namespace rankcast::packet
