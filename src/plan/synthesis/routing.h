#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "plan/synthesis/ordering.h"
#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

/// A renumbering of the ranks, and with them of the hops, under which a plan stays the same.
struct Symmetry {
  std::vector<std::uint32_t> ranks;
  std::vector<std::uint32_t> hops;
};

/// What to do among routings whose busiest link is equally busy.
enum class Preference : std::uint8_t {
  none,
  few_connections,
  many_connections,
  lower_busiest_local_link,
  raise_idlest_local_link
};

/// Paths for an all-to-all's chunks, or else a tree for each chunk.
struct RoutingTask {
  const Problem& problem;
  std::shared_ptr<const HopGraph> graph;
  std::uint32_t chunks_per_shard = 1;
  /// By rank: the symmetries that carry its routes to the ranks it stands for, itself included.
  /// Empty for a rank that another stands for. If empty altogether, each rank stands for itself.
  std::vector<std::vector<Symmetry>> images;
  /// Whether the chunks of `source` may take a hop. Without it, any may.
  std::function<bool(std::uint32_t source, const Hop& hop)> allows;
  Preference preference = Preference::none;

  [[nodiscard]] bool exchanges() const { return problem.collective == Collective::alltoall; }
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] std::uint32_t source_of(std::uint32_t chunk) const {
    return chunk / chunks_per_shard / (exchanges() ? problem.ranks() : 1);
  }
  [[nodiscard]] std::uint32_t destination_of(std::uint32_t chunk) const {
    return chunk / chunks_per_shard % problem.ranks();
  }
  [[nodiscard]] bool may_take(std::uint32_t source, std::uint32_t hop) const {
    return !allows || allows(source, (*graph)[hop]);
  }

  /// Calls `visit` with the hop, and with its image for each rank that `source` stands for.
  template <typename Visit>
  void for_each_image(std::uint32_t source, std::uint32_t hop, const Visit& visit) const {
    if (images.empty()) {
      visit(hop);
      return;
    }
    for (const Symmetry& image : images[source]) {
      visit(image.hops[hop]);
    }
  }
};

/// The time for which one chunk on a hop holds a resource: the hop, or a link that it shares.
struct Usage {
  std::uint32_t resource;
  double picoseconds;
};

/// By hop. Resources are numbered with the hops first, then the cluster's links.
std::vector<std::vector<Usage>> list_usages(const HopGraph& graph, Bytes bytes);

/// Routes the chunks of the standing ranks one after another at costs that rise steeply with load,
/// and then again against the others' loads. `haste` weighs a route's own time against the load.
std::vector<ChunkRoute> balance_routes(const RoutingTask& task, double haste);

/// Adds the routes of the other ranks, and orders them all, with batches if that is quicker.
Timetable order_symmetric_routes(const RoutingTask& task, std::vector<ChunkRoute> routes,
                                 bool own_chunks_first);

}  // namespace rankcast::synthesis
