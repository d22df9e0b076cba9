#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cluster/cluster.h"

namespace rankcast {

/// A link, seen from one of its ends.
struct Arc {
  DeviceId other;
  LinkId link;
};

using LinkFilter = std::function<bool(const Link&)>;

/// Keeps the links among one node's GPUs and the switches that serve that node alone.
LinkFilter links_inside_nodes(const Cluster& cluster);

/// For each device, the links that leave it or those that enter it, ordered by their other end.
class Adjacency {
 public:
  enum class Side : std::uint8_t { leaving, entering };

  /// Without a filter it holds every link.
  Adjacency(const Cluster& cluster, Side side, const LinkFilter& keep = {});

  [[nodiscard]] std::span<const Arc> of(DeviceId device) const {
    return {arcs_.data() + starts_[device.index()], arcs_.data() + starts_[device.index() + 1]};
  }
  [[nodiscard]] std::span<const Arc> between(DeviceId device, DeviceId other) const;

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Arc> arcs_;
};

/// Numbers the parts that the kept links join, whatever their direction. Indexed by device.
std::vector<std::uint32_t> connected_parts(const Cluster& cluster, const LinkFilter& keep = {});

/// Draws one of several equal-cost links. A pool is as likely as its cables would be together.
const Arc& draw_arc(const Cluster& cluster, std::span<const Arc> arcs, std::uint64_t key);

}  // namespace rankcast
