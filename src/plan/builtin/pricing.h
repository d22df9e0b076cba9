#pragma once

#include <functional>
#include <utility>

#include "cluster/cluster.h"
#include "cluster/library_model.h"
#include "plan/builtin/plan_spec.h"
#include "plan/schedule.h"

namespace rankcast::collectives {

/// Of a plan that stands for the library's rings on very many nodes.
inline constexpr std::uint32_t rail_ring_slices = 4;

/// Which of the library's costs a plan pays. A cluster without a library has none of them.
struct Pricing {
  /// Null for a one-sided plan, which does not go through the library's connections.
  TransportCosts LibraryModel::* transport = nullptr;
  /// A plan with tiles of its own size already pays for filling its pipeline.
  bool ramps = false;
  /// The library's own kernels copy and add while they send.
  bool fused = false;
  enum class Shape : std::uint8_t {
    other,
    ring,
    merged_rings,
    rail_rings,
    tree
  } shape = Shape::other;
  /// For merged rings: how much longer a route between nodes takes than one inside a node.
  Time network_surplus{};
};

using PricedSpec = std::pair<PlanSpec, Pricing>;

Pricing pricing_of_plan(const plan::Plan& plan);
Pricing pricing_of_spec(const PlanSpec& spec);
/// For Plan::pricing: "ll128 ramps fused ring".
std::string words_of(const Pricing& pricing);

struct PlacedPlan {
  const Cluster& cluster;
  const GroupLayout& layout;
  const plan::Plan& plan;
  Pricing pricing;
};

/// Lowers a plan with the cluster's costs. `pair_bytes`, if given, makes it an uneven exchange.
plan::Schedule lower_priced(
    const PlacedPlan& placed, Bytes whole_buffer,
    const std::function<Bytes(std::uint32_t from, std::uint32_t to)>& pair_bytes = {});

}  // namespace rankcast::collectives
