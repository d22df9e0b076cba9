#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.h"
#include "cluster/router.h"
#include "engine/contract/rules.h"

namespace rankcast {

using RouteId = Id<struct RouteTag>;

/// The route of a transfer that stands for a class of symmetric ones. Each link stands for a class
/// of links, and carries as many of the transfers as its weight says.
struct WeightedRoute {
  Route route;
  std::vector<std::uint32_t> weights;  ///< By link. Empty if all are 1.
};

/// The routes that a run has used, stored flat. add() invalidates the spans.
class RouteTable {
 public:
  RouteTable(const Cluster& cluster, NetworkModel model)
      : cluster_(cluster), network_(capabilities_of(model)) {}
  /// A copy for a cluster that is the same but for its present bandwidths.
  RouteTable(const RouteTable& other, const Cluster& cluster)
      : cluster_(cluster),
        network_(other.network_),
        entries_(other.entries_),
        links_(other.links_),
        weights_(other.weights_) {}

  /// Only the flow model honours weights.
  RouteId add(const Route& route, std::span<const std::uint32_t> weights = {});
  void clear();

  [[nodiscard]] std::span<const LinkId> links(RouteId id) const {
    const Entry& entry = entries_[id.index()];
    return {links_.data() + entry.first_link, entry.link_count};
  }
  /// The links on which transfers affect each other in this network model.
  [[nodiscard]] std::span<const LinkId> contended_links(RouteId id) const {
    const Entry& entry = entries_[id.index()];
    return {links_.data() + entry.first_contended, entry.contended_count};
  }
  /// The weights that go with a span from links() or contended_links(). Empty if all are 1.
  [[nodiscard]] std::span<const std::uint32_t> weights(std::span<const LinkId> links) const {
    const auto first = static_cast<std::size_t>(links.data() - links_.data());
    return first < weights_.size() ? std::span(weights_).subspan(first, links.size())
                                   : std::span<const std::uint32_t>();
  }
  [[nodiscard]] Time latency(RouteId id) const { return entries_[id.index()].latency; }
  /// The present bandwidth of its narrowest link.
  [[nodiscard]] Rate bottleneck(RouteId id) const {
    const Entry& entry = entries_[id.index()];
    return cluster_.changes ? narrowest_of(entry) : entry.bottleneck;
  }

 private:
  struct Entry {
    Time latency;
    Rate bottleneck = Rate::max();
    std::uint32_t first_link = 0;
    std::uint32_t link_count = 0;
    std::uint32_t first_contended = 0;
    std::uint32_t contended_count = 0;
  };

  [[nodiscard]] Rate narrowest_of(const Entry& entry) const;

  const Cluster& cluster_;
  NetworkCapabilities network_;
  std::vector<Entry> entries_;
  std::vector<LinkId> links_;
  std::vector<std::uint32_t> weights_;  ///< Beside links_, up to the last weighted route.
};

}  // namespace rankcast
