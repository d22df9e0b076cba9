#include "cluster/finish.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"
#include "cluster/adjacency.h"
#include "cluster/builder.h"
#include "cluster/router.h"

namespace rankcast {
namespace {

/// Whether the switches could offer a choice: they have a cycle, or a GPU has two ways into one
/// group of them.
bool has_switched_choices(const Cluster& cluster) {
  const LinkFilter switched = [&](const Link& link) {
    return !is_gpu(cluster, link.from) && !is_gpu(cluster, link.to);
  };
  const auto parts = connected_parts(cluster, switched);
  const auto tree_links = 2 * (parts.size() - std::ranges::max(parts) - 1);
  if (static_cast<std::size_t>(std::ranges::count_if(cluster.links, switched)) != tree_links) {
    return true;
  }
  // Two separate groups are a choice too, if a GPU reaches them equally fast.
  const Adjacency exits(cluster, Adjacency::Side::leaving, [&](const Link& link) {
    return is_gpu(cluster, link.from) && !is_gpu(cluster, link.to);
  });
  return std::ranges::any_of(cluster.gpus, [&](const Gpu& gpu) {
    const auto arcs = exits.of(gpu.device);
    return arcs.size() > 2 ||
           (arcs.size() == 2 && (parts[arcs[0].other.index()] == parts[arcs[1].other.index()] ||
                                 cluster.links[arcs[0].link.index()].bandwidth ==
                                     cluster.links[arcs[1].link.index()].bandwidth));
  });
}

/// Looks, among a sample of pairs, for one whose switched route depends on the channel.
void warn_of_unpooled_paths(const Cluster& cluster, Warnings& warnings) {
  constexpr int pairs = 256;
  constexpr std::uint32_t channels = 8;
  Router router(cluster);
  Random random(0);
  Route first;
  Route other;
  const auto forwards = [&](LinkId id) { return is_gpu(cluster, cluster.links[id.index()].to); };
  for (int pair = 0; pair < pairs; ++pair) {
    const GpuId from(random.below(cluster.gpus.size()));
    const GpuId to(random.below(cluster.gpus.size()));
    try {
      router.unicast(from, to, 0, first);
    } catch (const Error&) {
      continue;  // Only a transfer between the two is an error.
    }
    for (std::uint32_t channel = 1;
         channel < channels && std::ranges::count_if(first.links, forwards) == 1; ++channel) {
      router.unicast(from, to, channel, other);
      if (other.links != first.links) {
        warnings.add(fmt::format(
            "{}: some equal-cost paths, such as those from rank {} to rank {}, are not "
            "interchangeable, so each transfer takes one of them and is not sprayed over all; "
            "choose routing=ecmp to route every transfer that way",
            cluster.name, from.index(), to.index()));
        return;
      }
    }
  }
}

}  // namespace

void finish_cluster(Cluster& cluster, Warnings& warnings) {
  if (cluster.grid.empty()) {
    pool_cluster(cluster);
    if (cluster.routing == Routing::spray && has_switched_choices(cluster)) {
      warn_of_unpooled_paths(cluster, warnings);
    }
  }
  cluster.designed_links = std::vector<Link>();
  mark_never_full(cluster);
}

}  // namespace rankcast
