#include "plan/synthesis/sketch.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "cluster/router.h"
#include "plan/synthesis/route_program.h"

namespace rankcast::synthesis {
namespace {

std::vector<Hop> allowed_hops(const Problem& problem, const Sketch& sketch) {
  const std::uint32_t per_node = problem.ranks() / sketch.nodes;
  std::vector<Hop> hops;
  if (!sketch.inside_nodes) {
    hops = find_hops(problem.cluster, Density::every_pair);
    std::erase_if(hops, [&](const Hop& hop) {
      return hop.from / per_node != hop.to / per_node ||
             (hop.channel != 0 && !sketch.source.empty());
    });
  }
  Router router(problem.cluster);
  Route route;
  const auto add_pairs = [&](const Sketch::Pairs& pairs, std::uint32_t from, std::uint32_t to) {
    for (const auto& [sender, receiver] : pairs) {
      router.unicast(GpuId(from + sender), GpuId(to + receiver), 0, route);
      hops.push_back(make_hop(problem.cluster, from + sender, to + receiver, 0, route.links));
    }
  };
  for (std::uint32_t from = 0; from < problem.ranks(); from += per_node) {
    for (std::uint32_t to = 0; to < problem.ranks(); to += per_node) {
      add_pairs(from == to ? sketch.inside_nodes.value_or(Sketch::Pairs()) : sketch.between_nodes,
                from, to);
    }
  }
  return hops;
}

Symmetry rotation_of(const HopGraph& graph, const Sketch& sketch, Sketch::Rotation rotation) {
  const auto refuse_rotation = [&](const std::string& problem) {
    refuse(sketch.source,
           fmt::format("the symmetry [{}, {}] {}", rotation.offset, rotation.group, problem),
           "correct or remove it in symmetry_offsets");
  };
  if (graph.ranks() % rotation.group != 0) {
    refuse_rotation("does not divide " + counted(graph.ranks(), "rank") + " into equal groups");
  }
  Symmetry symmetry;
  for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) {
    symmetry.ranks.push_back(rank - rank % rotation.group +
                             (rank + rotation.offset) % rotation.group);
  }
  for (const Hop& hop : graph.hops()) {
    const auto leaving = graph.leaving(symmetry.ranks[hop.from]);
    const auto image = std::ranges::find(leaving, symmetry.ranks[hop.to],
                                         [&](std::uint32_t other) { return graph[other].to; });
    if (image == leaving.end()) {
      refuse_rotation(fmt::format(
          "turns the link between ranks {} and {} into one that is not allowed", hop.from, hop.to));
    }
    symmetry.hops.push_back(*image);
  }
  return symmetry;
}

/// Each lowest rank stands for all the ranks that the rotations can turn it into.
std::vector<std::vector<Symmetry>> images_of(const HopGraph& graph, const Sketch& sketch) {
  if (sketch.symmetries.empty()) {
    return {};
  }
  std::vector<Symmetry> rotations;
  rotations.reserve(sketch.symmetries.size());
  for (const Sketch::Rotation rotation : sketch.symmetries) {
    rotations.push_back(rotation_of(graph, sketch, rotation));
  }
  Symmetry identity{std::vector<std::uint32_t>(graph.ranks()),
                    std::vector<std::uint32_t>(graph.size())};
  std::iota(identity.ranks.begin(), identity.ranks.end(), 0);
  std::iota(identity.hops.begin(), identity.hops.end(), 0);

  std::vector<std::vector<Symmetry>> images(graph.ranks());
  std::vector<bool> covered(graph.ranks());
  for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) {
    if (!covered[rank]) {
      covered[rank] = true;
      images[rank].push_back(identity);
    }
    for (std::size_t next = 0; next < images[rank].size(); ++next) {
      for (const Symmetry& rotation : rotations) {
        if (const std::uint32_t turned = rotation.ranks[images[rank][next].ranks[rank]];
            !covered[turned]) {
          covered[turned] = true;
          Symmetry image = images[rank][next];
          std::ranges::for_each(image.ranks, [&](std::uint32_t& r) { r = rotation.ranks[r]; });
          std::ranges::for_each(image.hops, [&](std::uint32_t& h) { h = rotation.hops[h]; });
          images[rank].push_back(std::move(image));
        }
      }
    }
  }
  return images;
}

/// A chunk goes from its own node straight to each other one, through its gateways if it has any.
/// Partial sums flow the other way, so the gateways do not bind them.
RoutingTask routing_task(const Problem& problem, const Sketch& sketch,
                         const std::shared_ptr<const HopGraph>& graph, bool reduction) {
  const std::uint32_t per_node = problem.ranks() / sketch.nodes;
  const auto allows = [&sketch, per_node, reduction](std::uint32_t source, const Hop& hop) {
    if (hop.from / per_node == hop.to / per_node) {
      return true;
    }
    const bool bound =
        !reduction && !sketch.gateways.empty() && !sketch.gateways[source % per_node].empty();
    return hop.from / per_node == source / per_node &&
           (!bound ||
            std::ranges::count(sketch.gateways[source % per_node], hop.from % per_node) > 0);
  };
  RoutingTask task{problem,
                   graph,
                   problem.chunks.value_or(sketch.chunks),
                   images_of(*graph, sketch),
                   allows,
                   sketch.preference};
  // A symmetry is of no use where it would carry a route past a gateway.
  for (std::uint32_t source = 0; source < task.images.size(); ++source) {
    for (const Symmetry& image : task.images[source]) {
      for (std::uint32_t hop = 0; hop < graph->size(); ++hop) {
        if (task.may_take(source, hop) != task.may_take(image.ranks[source], image.hops[hop])) {
          refuse(sketch.source,
                 fmt::format("ranks {} and {} are symmetric, but leave their nodes differently",
                             source, image.ranks[source]),
                 "make symmetry_offsets agree with the nodes and with gpus_to_sender_rev_map");
        }
      }
    }
  }
  return task;
}

struct SketchTimetables {
  Timetable greedy;
  Timetable solved;
};

SketchTimetables route_and_order(const RoutingTask& task, bool own_chunks_first,
                                 double most_seconds, Warnings& warnings) {
  SketchTimetables found{.greedy = {.finish = Time::max()}};
  std::vector<ChunkRoute> start;
  for (const double haste : {0.1, 0.5, 3.0, 30.0}) {
    std::vector<ChunkRoute> routes = balance_routes(task, haste);
    if (Timetable timetable = order_symmetric_routes(task, routes, own_chunks_first);
        timetable.finish < found.greedy.finish) {
      found.greedy = std::move(timetable);
      start = std::move(routes);
    }
  }
  std::vector<ChunkRoute> solved = solve_routes(task, start, most_seconds, warnings);
  found.solved = solved.empty() ? found.greedy
                                : order_symmetric_routes(task, std::move(solved), own_chunks_first);
  return found;
}

}  // namespace

bool sketch_implements(Collective collective) {
  return collective == Collective::all_gather || collective == Collective::alltoall ||
         collective == Collective::all_reduce || collective == Collective::reduce_scatter;
}

void synthesize_from_sketch(const Problem& problem, const Sketch& sketch, double most_seconds,
                            Warnings& warnings) {
  if (problem.ranks() > most_sketch_ranks) {
    refuse(problem.cluster.name,
           "a sketch on " + counted(problem.ranks(), "rank") + " is too large",
           fmt::format("use --method greedy, or at most {} ranks", most_sketch_ranks));
  }
  const std::uint32_t chunks = problem.chunks.value_or(sketch.chunks);
  check_transfers(problem, 4.0 * problem.ranks() * problem.ranks() * chunks);
  const auto graph =
      std::make_shared<const HopGraph>(problem.cluster, allowed_hops(problem, sketch));
  const double seconds = most_seconds / (problem.collective == Collective::all_reduce ? 2 : 1);
  SketchTimetables reduction;
  SketchTimetables spreading;
  if (reduces(problem.collective)) {
    const auto reversed = std::make_shared<const HopGraph>(graph->reversed());
    reduction =
        route_and_order(routing_task(problem, sketch, reversed, true), false, seconds, warnings);
  }
  if (spreads(problem.collective)) {
    spreading = route_and_order(routing_task(problem, sketch, graph, false),
                                sketch.own_chunks_first, seconds, warnings);
  }
  // The program weighs loads and not waiting, so its start may still be the quicker.
  offer_design(problem, {chunks, reduction.solved, spreading.solved}, "sketch");
  offer_design(problem, {chunks, reduction.greedy, spreading.greedy}, "sketch");
}

}  // namespace rankcast::synthesis
