#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

/// Indexes PacketRecord::ports. A device's ports are consecutive.
using PortId = std::uint32_t;

/// One end of a cable, and what happened to the packets that were to leave by it.
struct PortRecord {
  DeviceId device;           ///< Before pooling.
  std::uint32_t number = 0;  ///< Among the device's ports, from 1.
  PortId peer = 0;
  bool at_switch = false;
  Bytes peak_queue;
  std::uint64_t marks = 0;
  std::uint64_t drops = 0;
  std::uint64_t trims = 0;
};

/// A PFC frame has reached `port`.
struct PauseEvent {
  Time time;
  PortId port = 0;
  PortId cause = 0;  ///< For a pause: the port on the far side that the packets were waiting for.
  bool pauses = true;
};

struct QueueSample {
  Time time;
  PortId port = 0;
  Bytes bytes;
};

/// A message has crossed the fabric from one NIC to another.
struct MessageTiming {
  Time start;
  Time end;
  DeviceId from;
  DeviceId to;
  std::uint16_t source_port = 0;
  Bytes bytes;
  Time round_trip;  ///< Of a packet, when the path is idle.
  Rate slowest;     ///< Of the path's links.
};

/// Samples the queues of all switch ports at `first`, and at each interval after it.
struct QueueWatch {
  Time first;
  Time interval;
  Bytes least;  ///< Shorter queues are left out.
  /// Called in the order of time, then of port. No instant is split between calls.
  std::function<void(std::span<const QueueSample>)> on_samples;
};

/// What the packet model sees. The reader sets the first group before the run.
struct PacketRecord {
  std::vector<QueueWatch> queue_watches;
  std::vector<std::function<void(const MessageTiming&)>> message_readers;

  std::string protocol;
  std::string congestion_control;
  std::vector<std::string> device_names;
  std::vector<PortRecord> ports;
  Time longest_round_trip;
  Bytes largest_window;

  std::vector<PauseEvent> pause_events;  ///< In the order of time for each port, but not overall.
  std::uint64_t hops = 0;                ///< Crossings of a link by a packet of any kind.
  std::uint64_t resent_packets = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t batches = 0;
  std::uint64_t packets_in_trains = 0;
  std::uint64_t reused_episodes = 0;
  Time skipped;                   ///< In steady states.
  bool has_fabric_flows = false;  ///< A switch of the fabric multicast or reduced.

  /// "leaf0 -> spine1"
  [[nodiscard]] std::string name_of(PortId port) const {
    return device_names[ports[port].device.index()] + " -> " +
           device_names[ports[ports[port].peer].device.index()];
  }
};

}  // namespace rankcast
