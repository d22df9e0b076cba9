#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "cluster/cluster.h"
#include "cluster/load/spec.h"

namespace rankcast {

struct ShapeKind {
  std::string_view name;
  std::string_view example;
  std::string_view description;
  std::size_t most_sizes;
  Cluster (*make)(const std::vector<std::uint32_t>& sizes, const Config& options);
};

std::span<const ShapeKind> cluster_shapes();
/// Null if there is none of that name.
const ShapeKind* find_shape(std::string_view name);

/// The options `routing`, `seed` and `dimensions` are accepted and left to the caller.
Cluster make_shape(const ShapeKind& shape, const ClusterSpec& spec);

}  // namespace rankcast
