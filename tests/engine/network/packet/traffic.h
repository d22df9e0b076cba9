#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/transport.h"
#include "engine/contract/packet_record.h"
#include "engine/network/network.h"

namespace rankcast::test {

/// Messages that follow one another between two GPUs.
struct Stream {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Bytes bytes;
  Time start;
  std::uint32_t count = 1;
  bool follows_arrival = false;  ///< Otherwise the next starts when the last has left.
  std::uint32_t channel = 0;
  Rate limit = Rate::max();
};

struct TrafficResult {
  std::vector<Time> sent;     ///< By stream, of its last message.
  std::vector<Time> arrived;  ///< Likewise.
  std::uint64_t digest = 0;   ///< Of every answer and its time.
  PacketRecord record;
  std::vector<QueueSample> samples;

  [[nodiscard]] std::uint64_t total(std::uint64_t PortRecord::* counter) const;
};

/// Gives the cluster its transport, and pools it.
Cluster finished(Cluster cluster, const Transport& transport);
/// From each time on, the cables between two devices run at a share of their bandwidth.
void change_cables(Cluster& cluster, DeviceId a, DeviceId b,
                   const std::vector<std::pair<Time, double>>& scales, Time reroute_delay = {});
Transport with_control(const char* name);

/// Drives a network model as the engine does.
TrafficResult run_traffic(const Cluster& cluster, const std::vector<Stream>& streams,
                          NetworkShortcuts shortcuts = {},
                          const Rules& rules = {.network = NetworkModel::packet},
                          bool samples_queues = true);

}  // namespace rankcast::test
