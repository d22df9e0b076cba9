#include <algorithm>
#include <vector>

#include "engine/event/clock.h"
#include "engine/network/packet/driver.h"

namespace rankcast::packet {
namespace {

/// At each instant, all packets arrive, and then the ports act in the order of their numbers.
class WheelDriver final : public PacketDriver {
 public:
  explicit WheelDriver(PacketFabric& fabric)
      : fabric_(fabric), state_(fabric.state), alarms_(state_.ports.size(), Time::max()) {}

  void reach(Time now) override {
    fabric_.change_cables(now);
    wheel_.now = now;
    if (!wheel_.has_due_event()) {
      return;
    }
    wheel_.queue.pop_batch(events_);
    for (const Event& event : events_) {
      if (event.detail == wire_event) {
        take_arrivals(event.subject, now);
      } else if (alarms_[event.subject] == now) {
        alarms_[event.subject] = Time::max();
        acting_.push_back(event.subject);
      }
    }
    std::ranges::stable_sort(arrivals_, arrives_before);
    for (const Packet& packet : arrivals_) {
      acting_.push_back(packet.port());
      if (state_.ports[packet.port()].at_switch) {
        fabric_.switches.arrive(packet);
      } else {
        fabric_.nics.receive(packet.port(), {&packet, 1});
      }
    }
    arrivals_.clear();
    acting_.insert(acting_.end(), state_.newly_answered.begin(), state_.newly_answered.end());
    state_.newly_answered.clear();
  }

  void post(std::uint32_t pair, const WorkRequest& request, Time now) override {
    fabric_.nics.post(pair, request, now);
    acting_.push_back(state_.pairs[pair].source);
  }

  Time close(Time now) override {
    std::ranges::sort(acting_);
    for (const PortId port : acting_) {
      act(port, now);
    }
    acting_.clear();
    for (const PortId port : state_.newly_loaded) {
      watch_wire(port);
    }
    state_.newly_loaded.clear();
    fabric_.switches.sampler.settle(now);
    return wheel_.queue.empty() ? Time::max() : wheel_.queue.next_time();
  }

 private:
  static constexpr std::uint32_t port_event = 0;
  static constexpr std::uint32_t wire_event = 1;

  void take_arrivals(PortId sender, Time now) {
    Fifo<Packet>& wire = state_.ports[sender].wire;
    while (!wire.empty() && wire.front().time == now) {
      arrivals_.push_back(wire.pop());
    }
    watch_wire(sender);
  }

  void watch_wire(PortId sender) {
    if (const Fifo<Packet>& wire = state_.ports[sender].wire; !wire.empty()) {
      wheel_.schedule(wire.front().time, EventKind::network_wake, sender, wire_event);
    }
  }

  void act(PortId port, Time now) {
    if (state_.ports[port].at_switch) {
      fabric_.switches.depart(port, now);
    } else {
      fabric_.nics.advance(port, now + picoseconds(1));
    }
    if (const Time next = fabric_.next_event(port); next < alarms_[port]) {
      alarms_[port] = next;
      wheel_.schedule(next, EventKind::network_wake, port, port_event);
    }
  }

  PacketFabric& fabric_;
  FabricState& state_;
  Clock wheel_;
  std::vector<Time> alarms_;  ///< By port: its one event that counts.
  std::vector<Event> events_;
  std::vector<Packet> arrivals_;
  std::vector<PortId> acting_;
};

}  // namespace

std::unique_ptr<PacketDriver> make_wheel_driver(PacketFabric& fabric) {
  return std::make_unique<WheelDriver>(fabric);
}

}  // namespace rankcast::packet
