#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cluster/cluster.h"
#include "engine/fast/pairs/pair_classes.h"

namespace rankcast::engine {

/// The classes under the shifts of plan::Symmetry::digits: one of members, and one of pairs for
/// each distance. Nothing unless the members are all GPUs, and each shift maps the cluster onto
/// itself, as on a torus or a full fat tree.
std::optional<PairClasses> classify_by_shifts(const Cluster& cluster,
                                              std::span<const GpuId> members,
                                              std::span<const std::uint32_t> digits);

}  // namespace rankcast::engine
