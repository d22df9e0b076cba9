#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.h"
#include "cluster/router.h"
#include "engine/contract/rules.h"

namespace rankcast {

using RouteId = Id<struct RouteTag>;

/// The routes that a run has used, stored flat. add() invalidates the spans.
class RouteTable {
 public:
  RouteTable(const Cluster& cluster, NetworkModel model)
      : cluster_(cluster), network_(capabilities_of(model)) {}

  RouteId add(const Route& route);

  [[nodiscard]] std::span<const LinkId> links(RouteId id) const {
    const Entry& entry = entries_[id.index()];
    return {links_.data() + entry.first_link, entry.link_count};
  }
  /// The links on which transfers affect each other in this network model.
  [[nodiscard]] std::span<const LinkId> contended_links(RouteId id) const {
    const Entry& entry = entries_[id.index()];
    return {links_.data() + entry.first_contended, entry.contended_count};
  }
  [[nodiscard]] Time latency(RouteId id) const { return entries_[id.index()].latency; }
  /// The rate of a transfer that has the route to itself.
  [[nodiscard]] Rate bottleneck(RouteId id) const { return entries_[id.index()].bottleneck; }

 private:
  struct Entry {
    Time latency;
    Rate bottleneck = Rate::max();
    std::uint32_t first_link = 0;
    std::uint32_t link_count = 0;
    std::uint32_t first_contended = 0;
    std::uint32_t contended_count = 0;
  };

  const Cluster& cluster_;
  NetworkCapabilities network_;
  std::vector<Entry> entries_;
  std::vector<LinkId> links_;
};

}  // namespace rankcast
