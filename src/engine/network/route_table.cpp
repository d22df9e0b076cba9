#include "engine/network/route_table.h"

#include <algorithm>

namespace rankcast {

RouteId RouteTable::add(const Route& route, std::span<const std::uint32_t> weights) {
  if (!weights.empty()) {
    weights_.resize(links_.size(), 1);
  }
  const auto append_links_if = [&](const auto& is_wanted) {
    for (std::size_t hop = 0; hop < route.links.size(); ++hop) {
      if (is_wanted(route.links[hop])) {
        links_.push_back(route.links[hop]);
        if (!weights.empty()) {
          weights_.push_back(weights[hop]);
        }
      }
    }
  };
  Entry entry{.latency = route.latency};
  entry.first_link = entry.first_contended = static_cast<std::uint32_t>(links_.size());
  entry.link_count = entry.contended_count = static_cast<std::uint32_t>(route.links.size());
  append_links_if([](LinkId) { return true; });

  if (network_.skips_never_full_links) {
    const auto can_fill = [&](LinkId link) { return !cluster_.links[link.index()].never_full; };
    const auto count = std::ranges::count_if(route.links, can_fill);
    if (count > 0 && count < entry.link_count) {
      entry.first_contended = static_cast<std::uint32_t>(links_.size());
      entry.contended_count = static_cast<std::uint32_t>(count);
      append_links_if(can_fill);
    }
  }
  entry.bottleneck = narrowest_of(entry);
  if (network_.uncontended) {
    entry.contended_count = 0;
  }
  entries_.push_back(entry);
  return RouteId(entries_.size() - 1);
}

Rate RouteTable::narrowest_of(const Entry& entry) const {
  const std::uint32_t count = entry.contended_count > 0 ? entry.contended_count : entry.link_count;
  Rate narrowest = Rate::max();
  for (const LinkId link : std::span(links_).subspan(entry.first_contended, count)) {
    narrowest = std::min(narrowest, cluster_.links[link.index()].bandwidth);
  }
  return narrowest;
}

void RouteTable::clear() {
  entries_.clear();
  links_.clear();
  weights_.clear();
}

}  // namespace rankcast
