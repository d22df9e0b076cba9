#include "engine/network/route_table.h"

#include <algorithm>
#include <iterator>

namespace rankcast {

RouteId RouteTable::add(const Route& route) {
  Entry entry{.latency = route.latency};
  entry.first_link = entry.first_contended = static_cast<std::uint32_t>(links_.size());
  entry.link_count = entry.contended_count = static_cast<std::uint32_t>(route.links.size());
  links_.insert(links_.end(), route.links.begin(), route.links.end());

  if (network_.skips_never_full_links) {
    const auto can_fill = [&](LinkId link) { return !cluster_.links[link.index()].never_full; };
    const auto count = std::count_if(route.links.begin(), route.links.end(), can_fill);
    if (count > 0 && count < entry.link_count) {
      entry.first_contended = static_cast<std::uint32_t>(links_.size());
      entry.contended_count = static_cast<std::uint32_t>(count);
      std::copy_if(route.links.begin(), route.links.end(), std::back_inserter(links_), can_fill);
    }
  }
  for (const LinkId link : std::span(links_).subspan(entry.first_contended)) {
    entry.bottleneck = std::min(entry.bottleneck, cluster_.links[link.index()].bandwidth);
  }
  if (network_.uncontended) {
    entry.contended_count = 0;
  }
  entries_.push_back(entry);
  return RouteId(entries_.size() - 1);
}

}  // namespace rankcast
