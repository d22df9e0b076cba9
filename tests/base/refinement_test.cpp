#include "base/refinement.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/random.h"

namespace rankcast {
namespace {

using Twins = std::vector<std::uint32_t>;

Twins ring_with_one_odd_vertex(bool directed) {
  Refinement graph;
  for (std::uint32_t vertex = 0; vertex < 6; ++vertex) {
    graph.add_vertex(vertex == 0 ? 7 : 9);
    graph.add_edge(vertex, (vertex + 1) % 6, 0);
    graph.add_edge((vertex + 1) % 6, vertex, directed ? 1 : 0);
  }
  return std::move(graph).twins();
}

TEST(Refinement, SplitsARingByDistanceFromAnOddVertex) {
  EXPECT_EQ(ring_with_one_odd_vertex(false), Twins({0, 1, 2, 3, 2, 1}));
  EXPECT_EQ(ring_with_one_odd_vertex(true), Twins({0, 1, 2, 3, 4, 5}));
}

/// The definition: recolours all vertices at once, until nothing changes.
Twins refine_in_rounds(Twins colours, const std::vector<std::array<std::uint32_t, 3>>& edges) {
  for (std::size_t round = 0; round < colours.size(); ++round) {
    std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> seen(colours.size());
    for (const auto& [reader, source, label] : edges) {
      seen[reader].emplace_back(colours[source], label);
    }
    std::map<std::pair<std::uint32_t, decltype(seen)::value_type>, std::uint32_t> lowest;
    for (std::uint32_t vertex = 0; vertex < colours.size(); ++vertex) {
      std::ranges::sort(seen[vertex]);
      colours[vertex] = lowest.try_emplace({colours[vertex], seen[vertex]}, vertex).first->second;
    }
  }
  return colours;
}

TEST(Refinement, AgreesWithTheDefinition) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Twins colours(random.between(1, 16));
    Refinement graph;
    for (std::uint32_t& colour : colours) {
      colour = random.chance(0.1) ? 1 : 0;
      graph.add_vertex(colour);
    }
    std::vector<std::array<std::uint32_t, 3>> edges(random.below(2 * colours.size()));
    for (auto& [reader, source, label] : edges) {
      reader = random.below(colours.size());
      source = random.below(colours.size());
      label = random.chance(0.2) ? 1 : 0;
      graph.add_edge(reader, source, label);
    }
    ASSERT_EQ(std::move(graph).twins(), refine_in_rounds(colours, edges)) << seed;
  }
}

}  // namespace
}  // namespace rankcast
