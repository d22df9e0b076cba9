// Nothing that is sent now arrives within the shortest cable's delay. So time moves in windows of
// that length, in which all arrivals are known at the start and the ports need no event queue.
//
// Switches and the receiving halves of NICs run a window as soon as it opens, ahead of the engine.
// The sending halves run behind the engine, since it may yet hand them messages.

#include <algorithm>
#include <bit>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "engine/network/packet/arrival_sorter.h"
#include "engine/network/packet/driver.h"
#include "engine/network/packet/port_alarms.h"

namespace rankcast::packet {
namespace {

using PortTime = std::pair<Time, PortId>;
using PortAgenda = std::priority_queue<PortTime, std::vector<PortTime>, std::greater<>>;

constexpr std::size_t ports_in_cache = 768;

class BatchDriver final : public PacketDriver {
 public:
  BatchDriver(PacketFabric& fabric, bool forms_trains)
      : fabric_(fabric),
        state_(fabric.state),
        sleeping_(state_.ports.size()),
        is_sending_(state_.ports.size()) {
    present_.resize(state_.ports.size());
    state_.coming.resize(state_.ports.size());
    state_.later.resize(state_.ports.size());
    for (const Port& port : state_.ports) {
      window_ = std::min(window_, port.delay);
    }
    if (forms_trains) {
      fabric.trains.enable(window_);
    }
  }

  void reach(Time now) override {
    if (is_open_ && now >= present_.end) {
      finish_window();
    }
    if (is_open_) {
      return;
    }
    fabric_.change_cables(now);
    if (now >= next_start_) {
      open_window(now);
    }
  }

  void catch_up(PortId nic, Time now) override {
    if (!is_open_) {
      open_window(now);
    }
    enlist_sender(nic);
    fabric_.nics.advance(nic, now);
    fabric_.nics.stop_cruising(nic, now);
    touched_.push_back(nic);
  }

  void post(std::uint32_t pair, const WorkRequest& request, Time now) override {
    catch_up(state_.pairs[pair].source, now);
    fabric_.nics.post(pair, request, now);
    if (fabric_.trains.are_enabled()) {
      fabric_.trains.occupy(pair);
      stop_disturbed_trains(now);
    }
  }

  Time close(Time now) override {
    for (; !watched_.empty() && watched_.top().first <= now; watched_.pop()) {
      touched_.push_back(watched_.top().second);
    }
    std::ranges::sort(touched_);
    touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
    for (const PortId port : touched_) {
      fabric_.nics.advance(port, now + picoseconds(1));
      watch(port, now + picoseconds(1));
    }
    touched_.clear();
    if (!is_open_) {
      return next_start_;
    }
    return watched_.empty() ? present_.end : watched_.top().first;
  }

 private:
  [[nodiscard]] Time end_of_window(Time start) const {
    return std::min(start + window_, state_.next_change_after(start));
  }

  void stop_disturbed_trains(Time now) {
    for (const PortId port : fabric_.trains.disturbed) {
      enlist_sender(port);
      fabric_.nics.advance(port, now);
      fabric_.nics.stop_trains(port, now);
      watch(port, now);
    }
    fabric_.trains.disturbed.clear();
  }

  void open_window(Time start) {
    ++state_.record.batches;
    fabric_.switches.sampler.settle(start);
    is_open_ = true;
    start_ = start;
    // If a packet or a port was left for these windows, they are the ones that were planned.
    state_.coming.end = end_of_window(start);
    state_.later.end = end_of_window(state_.coming.end);
    if (start != present_.end) {
      collect_coming();
    }
    std::swap(present_, state_.coming);
    std::swap(state_.coming, state_.later);
    state_.later.end = end_of_window(state_.coming.end);
    fabric_.trains.frontier = present_.end;
    collect_coming();

    active_.clear();
    for (std::size_t word = 0; word < present_.active.size(); ++word) {
      for (std::uint64_t bits = std::exchange(present_.active[word], 0); bits != 0;
           bits &= bits - 1) {
        active_.push_back(
            static_cast<PortId>(word * 64 + static_cast<unsigned>(std::countr_zero(bits))));
      }
    }
    for (std::size_t index = 0; index < active_.size(); ++index) {
      if (active_.size() > ports_in_cache) {
        prefetch_after(index);
      }
      begin_port(active_[index]);
    }
    run_switch();
    for (const PortId port : state_.newly_answered) {
      if (is_sending_[port] == 0) {
        plan_port(port, fabric_.nics.next_event(port));
      }
    }
    state_.newly_answered.clear();
    stop_disturbed_trains(start);
  }

  /// A large network does not fit into the cache, and its ports have few packets in a window.
  void prefetch_after(std::size_t index) {
    constexpr std::size_t distance = 4;
    if (index + 2 * distance >= active_.size()) {
      return;
    }
    const PortId later = active_[index + 2 * distance];
    __builtin_prefetch(present_.of(later).data());
    __builtin_prefetch(&state_.ports[later].queue);
    __builtin_prefetch(&state_.ports[later].wire);
    const PortId id = active_[index + distance];
    const std::span<const Packet> packets = present_.of(id);
    for (const Packet& packet : packets.first(std::min<std::size_t>(packets.size(), 8))) {
      __builtin_prefetch(packet.hop);
    }
    if (const Port& port = state_.ports[id]; !port.at_switch) {
      if (!packets.empty() && !packets.front().is_frame()) {
        __builtin_prefetch(&state_.pairs[packets.front().pair].line_rate);
      }
    } else if (!port.queue.empty()) {
      __builtin_prefetch(&port.queue.front());
    }
  }

  /// Moves what falls into the next windows from the wires and the sleeping ports.
  void collect_coming() {
    Inboxes& coming = state_.coming;
    loaded_.insert(loaded_.end(), state_.newly_loaded.begin(), state_.newly_loaded.end());
    state_.newly_loaded.clear();
    std::erase_if(loaded_, [&](PortId port) {
      Fifo<Packet>& wire = state_.ports[port].wire;
      while (!wire.empty() && wire.front().time < state_.later.end) {
        const Packet& packet = wire.pop();
        state_.inboxes_for(packet.time).add(packet);
      }
      return wire.empty();
    });
    sleeping_.ring_before(coming.end, [&](PortId port) { coming.activate(port); });
  }

  /// The ports of a switch are consecutive, and are gathered until another device's comes.
  void begin_port(PortId id) {
    const Port& port = state_.ports[id];
    const std::span<const Packet> inbox = present_.of(id);
    if (!port.at_switch) {
      fabric_.nics.receive(id, inbox);
      present_.clear(id);
      enlist_sender(id);
      watch(id, start_);
      return;
    }
    if (!gathered_.empty() && state_.ports[gathered_.front()].owner != port.owner) {
      run_switch();
    }
    gathered_.push_back(id);
    gathered_packets_ += std::ssize(inbox);
  }

  void run_switch() {
    if (gathered_.empty()) {
      return;
    }
    Switches& switches = fabric_.switches;
    const Bytes incoming = state_.rules.largest_packet() * std::exchange(gathered_packets_, 0);
    const std::uint32_t owner = state_.ports[gathered_.front()].owner;
    const bool stays_clear = switches.buffers.stays_clear(owner, incoming, present_.end - start_);
    if (stays_clear) {
      for (const PortId port : gathered_) {
        switches.run_alone(port, sorted(present_.of(port)), present_.end);
        present_.clear(port);
      }
    } else {
      merged_.clear();
      for (const PortId port : gathered_) {
        const std::span<const Packet> inbox = present_.of(port);
        merged_.insert(merged_.end(), inbox.begin(), inbox.end());
        present_.clear(port);
      }
      switches.run_together(gathered_, sorted(merged_), start_, present_.end);
    }
    for (const PortId port : gathered_) {
      plan_port(port, switches.next_departure(port));
    }
    gathered_.clear();
    if (fabric_.trains.are_enabled()) {
      fabric_.trains.check_switch(owner, !stays_clear);
    }
  }

  std::span<const Packet> sorted(std::span<const Packet> packets) {
    return packets.size() < 2 ? packets : sorter_.sort(packets, start_, present_.end);
  }

  void enlist_sender(PortId port) {
    if (is_sending_[port] == 0) {
      is_sending_[port] = 1;
      senders_.push_back(port);
    }
  }

  /// The engine must hear in time when a message has left, so it stops where one could.
  void watch(PortId port, Time now) {
    if (const Time time = fabric_.nics.earliest_last_packet(port, now, present_.end);
        time < present_.end) {
      watched_.emplace(time, port);
    }
  }

  void plan_port(PortId port, Time next_event) {
    if (next_event < state_.coming.end) {
      state_.coming.activate(port);
    }
    sleeping_.set(port, next_event < state_.coming.end ? Time::max() : next_event);
  }

  void finish_window() {
    for (const PortId port : senders_) {
      is_sending_[port] = 0;
      fabric_.nics.advance(port, present_.end);
      plan_port(port, fabric_.nics.next_event(port));
    }
    senders_.clear();
    is_open_ = false;
    next_start_ = state_.coming.has_work() || state_.later.has_work() ? present_.end : next_work();
  }

  /// When the next two windows are empty.
  Time next_work() {
    Time next = sleeping_.earliest();
    for (const std::vector<PortId>* ports : {&loaded_, &state_.newly_loaded}) {
      for (const PortId port : *ports) {
        next = std::min(next, state_.ports[port].wire.front().time);
      }
    }
    return next;
  }

  PacketFabric& fabric_;
  FabricState& state_;
  Time window_ = milliseconds(1);
  bool is_open_ = false;
  Time start_;
  Time next_start_ = Time::max();
  Inboxes present_{state_.rooms};
  std::vector<PortId> active_;  ///< The ports that have work in it.

  std::vector<PortId> loaded_;   ///< The ports with packets on their wires.
  PortAlarms sleeping_;          ///< Ports whose next event lies beyond the coming window.
  std::vector<PortId> senders_;  ///< The NICs that have yet to finish the window.
  std::vector<std::uint8_t> is_sending_;
  PortAgenda watched_;
  std::vector<PortId> touched_;  ///< The NICs that must finish the present instant.

  std::vector<PortId> gathered_;
  std::int64_t gathered_packets_ = 0;
  ArrivalSorter sorter_;
  std::vector<Packet> merged_;
};

}  // namespace

std::unique_ptr<PacketDriver> make_batch_driver(PacketFabric& fabric, bool forms_trains) {
  return std::make_unique<BatchDriver>(fabric, forms_trains);
}

}  // namespace rankcast::packet
