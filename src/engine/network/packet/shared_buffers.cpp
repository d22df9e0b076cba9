#include "engine/network/packet/shared_buffers.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::packet {

SharedBuffers::SharedBuffers(FabricState& fabric)
    : fabric_(fabric), inlets_(fabric.ports.size()), fastest_(fabric.ports.size()) {
  const PortGraph& graph = fabric.graph;
  Rate first_host_rate = Rate::max();
  for (PortId port = graph.size(); port-- > 0;) {
    first_host_rate = graph[port].at_switch ? first_host_rate : graph[port].rate;
  }
  for (PortId port = 0; port < graph.size(); port = graph.end_port(graph[port].device)) {
    if (graph[port].at_switch) {
      add_switch(graph[port].device, first_host_rate);
    }
  }
}

void SharedBuffers::note_speeds() {
  for (SwitchPool& pool : pools_) {
    pool.fastest = 0;
    for (PortId port = pool.first_port; port < pool.end_port; ++port) {
      const PortId upstream = fabric_.graph[port].peer;
      fastest_[upstream] =
          std::max(fastest_[upstream], fabric_.ports[upstream].speed->most_bytes_per_picosecond);
      pool.fastest += fastest_[upstream];
    }
  }
}

void SharedBuffers::add_switch(DeviceId device, Rate first_host_rate) {
  const PortGraph& graph = fabric_.graph;
  const TransportRules& rules = fabric_.rules;
  SwitchPool pool{.first_port = graph.first_port(device), .end_port = graph.end_port(device)};
  Bytes set_aside;
  Bytes usual_pool;
  for (PortId port = pool.first_port; port < pool.end_port; ++port) {
    const Socket& sender = graph[graph[port].peer];
    Inlet& inlet = inlets_[graph[port].peer];
    inlet.owner = fabric_.ports[port].owner = static_cast<std::uint32_t>(pools_.size());
    inlet.headroom = rules.headroom(sender, graph[port]);
    for (Rate rate = sender.rate; rate > first_host_rate && inlet.halvings > 0; rate = rate / 2) {
      --inlet.halvings;
    }
    set_aside += inlet.headroom + rules.reserve;
    // Today's switches have 1 to 2 MB for each port of 400 Gb/s.
    usual_pool += PathSpan{microseconds(30), sender.rate}.window();
  }
  pool.size =
      rules.given.buffer ? *rules.given.buffer - set_aside : std::max(usual_pool, mebibytes(16));
  if (pool.size <= Bytes() && !rules.sprays) {
    refuse(rules.given.place,
           fmt::format("the headroom and reserve of the {} of {} take {}, but a switch's buffer "
                       "has only {}",
                       counted(pool.end_port - pool.first_port, "port"),
                       quote(graph.device_names()[device.index()]), format_size(set_aside),
                       format_size(pool.size + set_aside)),
           rules.mimics_ns3 ? "raise BUFFER_SIZE, or lower HEADROOM_FACTOR"
                            : "raise buffer, or lower headroom");
  }
  pools_.push_back(pool);
}

/// The frame waits only for the packet that is leaving.
void SharedBuffers::tell_sender(PortId upstream, PacketKind kind, PortId cause, Time now) {
  Inlet& inlet = inlets_[upstream];
  inlet.is_paused = kind == PacketKind::pause;
  std::uint32_t& paused = pools_[inlet.owner].paused_inlets;
  paused = inlet.is_paused ? paused + 1 : paused - 1;
  const PortId id = fabric_.graph[upstream].peer;
  Port& port = fabric_.ports[id];
  fabric_.send(id, port, fabric_.frame(id, kind, cause), std::max(now, port.free_at));
}

/// The packet that tips a cable over may itself be a bystander.
PortId SharedBuffers::blame(const Packet& packet) const {
  const SwitchPool& pool = pools_[inlets_[packet.upstream()].owner];
  const auto queued = [&](PortId port) { return fabric_.ports[port].queued; };
  PortId fullest = pool.first_port;
  for (PortId port = pool.first_port; port < pool.end_port; ++port) {
    fullest = queued(port) > queued(fullest) ? port : fullest;
  }
  return 2 * queued(packet.port()) >= queued(fullest) ? packet.port() : fullest;
}

bool SharedBuffers::stays_clear(std::uint32_t owner, Bytes incoming, Time duration) {
  const bool is_clear = fabric_.rules.sprays || has_room(pools_[owner], incoming, duration);
  pools_[owner].most_used += incoming;
  pools_[owner].is_exact = !is_clear;
  return is_clear;
}

bool SharedBuffers::may_fill(std::uint32_t owner, Time duration) {
  SwitchPool& pool = pools_[owner];
  const Bytes begun =
      (fabric_.rules.largest_packet() + Bytes(1)) * (pool.end_port - pool.first_port);
  const double incoming = std::min(pool.fastest * real(duration) + real(begun), real(pool.size));
  return !has_room(pool, Bytes(static_cast<std::int64_t>(incoming)), duration);
}

bool SharedBuffers::has_room(SwitchPool& pool, Bytes incoming, Time duration) {
  // A bound that costs nothing is mostly enough. It grows until it fails, and is then renewed.
  const Bytes most_used = pool.most_used + incoming;
  if (pool.paused_inlets == 0 && most_used < (pool.size - most_used) / 8) {
    return true;
  }
  if (!std::exchange(pool.is_exact, true)) {
    pool.used = Bytes();
    for (PortId port = pool.first_port; port < pool.end_port; ++port) {
      pool.used += above_reserve(inlets_[fabric_.graph[port].peer].held);
    }
  }
  pool.most_used = pool.used;
  const Bytes least_free = pool.size - pool.used - incoming;
  bool is_clear = pool.paused_inlets == 0;
  for (PortId port = pool.first_port; port < pool.end_port && is_clear; ++port) {
    const PortId upstream = fabric_.graph[port].peer;
    const Inlet& inlet = inlets_[upstream];
    const double most = std::min(real(incoming), fastest_[upstream] * real(duration) +
                                                     real(fabric_.rules.largest_packet()) + 1);
    is_clear =
        real(above_reserve(inlet.held)) + most < real(Bytes(least_free.count() >> inlet.halvings));
  }
  return is_clear;
}

}  // namespace rankcast::packet
