#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/synthesis/cuts.h"
#include "plan/synthesis/hops.h"
#include "plan/synthesis/problem.h"

namespace rankcast::synthesis {

/// Switch removal. Hands the links' capacity, in trees of the given rate, to the hops in their
/// order, each as much as leaves every rank able to root `trees` trees. Returns each hop's share,
/// or nothing if these hops do not suffice. `graph` has an edge for each link of the cluster.
std::optional<std::vector<Flow>> share_out_links(const RateGraph& graph, std::span<const Hop> hops,
                                                 std::uint32_t trees, Fraction rate);

/// Identical trees. Each hop comes after the one that feeds it.
struct TreeBatch {
  std::uint32_t root = 0;
  std::uint32_t count = 0;
  std::vector<std::uint32_t> hops;
};

/// Packs `trees` spanning trees for each rank into the hops' shares, which must allow that.
std::vector<TreeBatch> pack_trees(const Problem& problem, const HopGraph& graph,
                                  std::span<const Flow> shares, std::uint32_t trees);

}  // namespace rankcast::synthesis
