#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/network/packet/port_graph.h"
#include "engine/network/route_table.h"

namespace rankcast {

/// A run of a route's links that packets cross, from one host to the next.
struct PacketLeg {
  LinkId first;
  LinkId last;
  Time latency;
};

/// Cuts routes into what packets cross and what stays with the flow model.
class RouteParts {
 public:
  struct Cut {
    std::uint32_t first_leg = 0;
    std::uint32_t legs = 0;  ///< With none, the whole route is a flow.
    RouteId inside;          ///< The links in nodes that could hold it back, if there are any.
    bool is_known = false;
    bool is_tree_in_fabric = false;
  };

  RouteParts(const Cluster& cluster, const packet::PortGraph& graph, RouteTable& routes);

  Cut cut(RouteId route);
  [[nodiscard]] std::span<const PacketLeg> legs_of(const Cut& cut) const {
    return std::span(legs_).subspan(cut.first_leg, cut.legs);
  }

 private:
  [[nodiscard]] bool outruns_nic(const Link& link) const;

  const Cluster& cluster_;
  const packet::PortGraph& graph_;
  RouteTable& routes_;
  std::vector<Rate> fabric_rates_;  ///< By device: the more of what a NIC can send and receive.
  std::vector<Cut> cuts_;           ///< By route.
  std::vector<PacketLeg> legs_;
};

}  // namespace rankcast
