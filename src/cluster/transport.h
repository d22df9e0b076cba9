#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "cluster/cluster.h"

namespace rankcast {

enum class TransportProtocol : std::uint8_t { roce, ultra_ethernet };

/// How an Ultra Ethernet sender picks the path of each packet.
enum class Spraying : std::uint8_t { reps, bitmap, oblivious, none };

/// A port marks no packet up to `least` queued bytes and all above `most`. In between, the chance
/// rises evenly to `probability`.
struct MarkingCurve {
  Bytes least;
  Bytes most;
  double probability = 1;
};

/// A setting of a congestion control, as written. Only the control knows what it means.
struct ControlSetting {
  std::string key;
  std::string text;
  std::string place;
};

/// What ASTRA-sim's ns-3 back end does differently. Besides these options, time runs in whole
/// nanoseconds, each message is a new connection, and it ends when its last ACK is back.
struct Ns3Conventions {
  bool one_round_trip = true;  ///< All pairs use the network's longest round trip and window.
  bool window_follows_rate = false;
  bool paces = true;
  bool paused_hosts_acknowledge = false;
  Bytes rewind_chunk;                ///< If not zero, a loss rewinds to a multiple of this.
  std::uint32_t receiver_holds = 0;  ///< How often each receiver stops its link for 10 us.
  std::map<Rate, MarkingCurve> marking_by_rate;
};

/// How NICs and switches behave under the packet model. What is left empty follows from the
/// protocol, the congestion control and the cables (docs/packets.md).
struct Transport {
  std::string place = "transport";  ///< For errors.
  TransportProtocol protocol = TransportProtocol::roce;
  std::optional<ControlSetting> control;  ///< Its text is the name.
  std::vector<ControlSetting> control_settings;

  Bytes payload{4096};
  std::optional<Bytes> header;
  std::optional<Bytes> ack_size;
  std::optional<Bytes> ack_interval;
  std::optional<bool> window;  ///< Whether a sender keeps at most one round trip in flight.
  std::optional<Time> timeout;
  Spraying spraying = Spraying::reps;

  bool pfc = true;
  std::optional<Bytes> buffer;     ///< Of a RoCE switch.
  std::optional<double> headroom;  ///< Of each of its ports, in rate x latency.
  std::optional<Bytes> queue;      ///< Of an Ultra Ethernet port.
  bool marks = true;
  std::optional<MarkingCurve> marking;

  double loss = 0;  ///< Of each packet on each link, unless lossy_cables says otherwise.
  std::map<std::pair<DeviceId, DeviceId>, double> lossy_cables;  ///< The lower id comes first.
  std::optional<Ns3Conventions> ns3;
};

/// A cluster's graph before pooling. A cluster keeps it if it has a Transport.
struct Cabling {
  std::vector<Device> devices;
  std::vector<Link> links;
  std::vector<DeviceId> pool_of;  ///< By device: what it became in the cluster.
};

}  // namespace rankcast
