#pragma once

#include <cstddef>
#include <span>

#include "cluster/cluster.h"

namespace rankcast {

/// How many of the first links of a route are travelled at once: those before the first link that
/// continues one of them. It is 1 on a plain route, and a level of the tree on a multicast.
inline std::size_t side_by_side(const Cluster& cluster, std::span<const LinkId> links) {
  for (std::size_t count = 1; count < links.size(); ++count) {
    for (const LinkId earlier : links.first(count)) {
      if (cluster.links[earlier.index()].to == cluster.links[links[count].index()].from) {
        return count;
      }
    }
  }
  return links.size();
}

}  // namespace rankcast
