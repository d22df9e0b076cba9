#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/network/packet/port_graph.h"

namespace rankcast::packet {

/// The fields of a packet that switches hash.
struct FiveTuple {
  DeviceId from;
  DeviceId to;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 100;

  [[nodiscard]] FiveTuple reversed() const { return {to, from, destination_port, source_port}; }
  /// 32-bit MurmurHash3 of the two addresses and the ports.
  [[nodiscard]] std::uint32_t hash(std::uint32_t seed) const;
};

/// What an idle path offers.
struct PathSpan {
  Time round_trip;
  Rate slowest = Rate::max();

  [[nodiscard]] Bytes window() const {
    return Bytes(static_cast<std::int64_t>(Work{round_trip.count()} * slowest.count() /
                                           picoseconds_per_second));
  }
  friend PathSpan operator+(PathSpan a, PathSpan b) {
    return {a.round_trip + b.round_trip, a.slowest < b.slowest ? a.slowest : b.slowest};
  }
  friend auto operator<=>(const PathSpan&, const PathSpan&) = default;
};

struct LongestPaths {
  Time round_trip;
  Bytes window;
};

/// Equal-cost multipath routing between the ports of hosts, over the fewest switches.
class PathFinder {
 public:
  /// A round trip counts the time to send `payload` on each link, rounded down to a `tick`.
  PathFinder(const PortGraph& graph, Bytes payload, Time tick, std::uint32_t seed);

  /// The switches on the way; nothing if there is no path.
  std::optional<std::uint32_t> switches_between(PortId from, PortId to);
  /// Appends the ports that a packet leaves by, starting with `from`. There must be a path.
  void append(PortId from, PortId to, const FiveTuple& tuple, std::vector<PortId>& ports);

  [[nodiscard]] PathSpan span_of(std::span<const PortId> ports) const;
  [[nodiscard]] LongestPaths longest_paths() const;

  /// Later paths avoid a port that is down.
  void set_down(PortId port, bool is_down);

 private:
  static constexpr std::uint32_t unreached = 0xffff'ffff;

  /// A breadth-first search over the switches, from the last one of a path. Indexed by switch.
  struct SearchTree {
    std::vector<std::uint32_t> distances;
    std::vector<std::uint32_t> orders;  ///< In which they were reached.
    std::vector<PathSpan> spans;
    std::vector<std::vector<PortId>> next_ports;  ///< Each is filled when first needed.
  };

  [[nodiscard]] std::uint32_t switch_behind(PortId port) const {
    return switch_numbers_[graph_[graph_[port].peer].device.index()];
  }
  [[nodiscard]] SearchTree search(std::uint32_t root) const;
  SearchTree& tree_of(std::uint32_t root);
  std::span<const PortId> next_ports(SearchTree& tree, std::uint32_t at) const;

  const PortGraph& graph_;
  std::uint32_t seed_;
  std::vector<PathSpan> link_spans_;  ///< By port.
  std::vector<bool> is_down_;
  std::vector<std::uint32_t> switch_numbers_;  ///< By device; `unreached` for a host.
  std::vector<DeviceId> switches_;
  /// By switch: its ports to other switches, by descending id of those, as ns-3 visits them.
  std::vector<std::vector<PortId>> trunks_;
  std::vector<SearchTree> trees_;
};

}  // namespace rankcast::packet
