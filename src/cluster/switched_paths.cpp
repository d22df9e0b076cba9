#include "cluster/switched_paths.h"

#include <algorithm>

#include "cluster/builder.h"

namespace rankcast {

std::vector<std::vector<LinkId>> switched_paths(const Cluster& cluster, const Adjacency& leaving,
                                                DeviceId from, DeviceId to) {
  constexpr std::size_t most_paths = 64;
  constexpr std::size_t most_prefixes = 4096;
  std::vector<std::vector<LinkId>> paths;
  std::vector<std::vector<LinkId>> prefixes(1);
  for (std::size_t next = 0; next < prefixes.size() && paths.size() < most_paths; ++next) {
    const std::vector<LinkId> prefix = prefixes[next];
    const auto end_of = [&](LinkId link) { return cluster.links[link.index()].to; };
    for (const Arc& arc : leaving.of(prefix.empty() ? from : end_of(prefix.back()))) {
      const bool goes_on = !is_gpu(cluster, arc.other) && prefixes.size() < most_prefixes &&
                           std::ranges::find(prefix, arc.other, end_of) == prefix.end();
      if (goes_on || (arc.other == to && paths.size() < most_paths)) {
        (goes_on ? prefixes : paths).emplace_back(prefix).push_back(arc.link);
      }
    }
  }
  return paths;
}

}  // namespace rankcast
