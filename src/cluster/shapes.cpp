#include "cluster/shapes.h"

#include <fmt/core.h>

#include <string>

#include "cluster/grid.h"

namespace rankcast {
namespace {

Cluster uniform_grid(std::string name, Axis::Kind kind, const std::vector<std::uint32_t>& sizes,
                     Cable cable) {
  std::vector<GridAxis> axes;
  for (const std::uint32_t size : sizes) {
    name += fmt::format("{}{}", axes.empty() ? ':' : 'x', size);
    axes.push_back({{kind, size}, cable});
  }
  return make_grid(std::move(name), axes, true);
}

std::vector<std::vector<DeviceId>> add_shape_nodes(Cluster& cluster, std::uint32_t gpus,
                                                   const ShapeNodes& nodes) {
  check_cluster_size(gpus, 0, cluster.name);
  std::vector<std::vector<DeviceId>> ports(gpus / nodes.gpus_per_node);
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    const std::uint32_t node = gpu / nodes.gpus_per_node;
    ports[node].push_back(add_gpu(cluster, fmt::format("gpu{}", gpu), node));
  }
  for (std::size_t node = 0; nodes.gpus_per_node > 1 && node < ports.size(); ++node) {
    const DeviceId hub = add_switch(cluster, fmt::format("node{}/switch", node), true);
    for (const DeviceId gpu : ports[node]) {
      connect(cluster, gpu, hub, nodes.cable);
    }
  }
  return ports;
}

/// Splits the GPUs by each level of grouping that divides them evenly.
std::vector<std::uint32_t> nested_dimensions(std::uint32_t gpus,
                                             const std::vector<std::uint64_t>& levels) {
  std::vector<std::uint32_t> dimensions;
  std::uint64_t inner = 1;
  for (const std::uint64_t level : levels) {
    if (level > inner && level < gpus && level % inner == 0 && gpus % level == 0) {
      dimensions.push_back(static_cast<std::uint32_t>(level / inner));
      inner = level;
    }
  }
  dimensions.push_back(static_cast<std::uint32_t>(gpus / inner));
  return dimensions;
}

}  // namespace

Cluster make_ring(std::uint32_t gpus, Cable cable) {
  return uniform_grid("ring", Axis::Kind::ring, {gpus}, cable);
}

Cluster make_switch(std::uint32_t gpus, Cable cable) {
  return uniform_grid("switch", Axis::Kind::network_switch, {gpus}, cable);
}

Cluster make_full(std::uint32_t gpus, Cable cable) {
  return uniform_grid("full", Axis::Kind::full, {gpus}, cable);
}

Cluster make_mesh(const std::vector<std::uint32_t>& sizes, Cable cable) {
  return uniform_grid("mesh", Axis::Kind::line, sizes, cable);
}

Cluster make_torus(const std::vector<std::uint32_t>& sizes, Cable cable) {
  return uniform_grid("torus", Axis::Kind::ring, sizes, cable);
}

Cluster make_fat_tree(std::uint32_t gpus, const FatTree& tree, const ShapeNodes& nodes) {
  Cluster cluster{.name = fmt::format("fat-tree:{}", gpus)};
  add_fat_tree(cluster, add_shape_nodes(cluster, gpus, nodes), tree);
  const std::uint64_t leaf = tree.ports_per_leaf;
  cluster.dimensions = nodes.gpus_per_node > 1
                           ? dimensions_of_nodes(cluster)
                           : nested_dimensions(gpus, {leaf, leaf * tree.leaves_per_pod});
  return cluster;
}

Cluster make_dragonfly(std::uint32_t gpus, const Dragonfly& dragonfly, const ShapeNodes& nodes) {
  Cluster cluster{.name = fmt::format("dragonfly:{}", gpus), .routing = Routing::ecmp};
  add_dragonfly(cluster, add_shape_nodes(cluster, gpus, nodes), dragonfly);
  const std::uint64_t router = dragonfly.ports_per_router;
  cluster.dimensions =
      nodes.gpus_per_node > 1
          ? dimensions_of_nodes(cluster)
          : nested_dimensions(gpus, {router, router * dragonfly.routers_per_group});
  return cluster;
}

}  // namespace rankcast
