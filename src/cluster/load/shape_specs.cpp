#include "cluster/load/shape_specs.h"

#include <fmt/core.h>

#include <functional>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/grid.h"
#include "cluster/shapes.h"

namespace rankcast {
namespace {

using Sizes = std::vector<std::uint32_t>;

/// Narrows each option such as "100GB/s:50GB/s" to one axis's value.
Config options_of_axis(Config options, std::size_t axis, std::size_t axes) {
  for (Config& option : options.children) {
    const auto values = split(option.scalar, ':');
    if (values.size() > 1 && values.size() != axes) {
      refuse(
          option.place,
          fmt::format("{} has {} for {}", quote(option.key), counted(std::ssize(values), "value"),
                      counted(static_cast<std::int64_t>(axes), "dimension")),
          "give one value, or one for each dimension with colons between them");
    }
    if (values.size() > 1) {
      option.scalar = std::string(values[axis]);
    }
  }
  return options;
}

template <Axis::Kind Kind>
Cluster grid_shape(const Sizes& sizes, const Config& options) {
  options.allow_keys({"bandwidth", "latency", "routing", "seed", "dimensions"});
  std::vector<GridAxis> axes;
  for (const std::uint32_t size : sizes) {
    axes.push_back(
        {{Kind, size}, read_cable(options_of_axis(options, axes.size(), sizes.size()), {})});
  }
  return make_grid(options.place, axes, true);
}

std::uint32_t gpus_of(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1U, std::multiplies());
}

ShapeNodes read_shape_nodes(const Config& options, std::uint32_t gpus) {
  ShapeNodes nodes;
  read_count(options, "gpus_per_node", max_gpus, nodes.gpus_per_node);
  nodes.cable = read_cable(options, nodes.cable, "node_");
  if (gpus % nodes.gpus_per_node != 0) {
    refuse(options.place,
           fmt::format("{} do not fill nodes of {}", counted(gpus, "GPU"), nodes.gpus_per_node),
           "make the size a multiple of gpus-per-node");
  }
  for (const std::string_view key : {"node-bandwidth", "node-latency"}) {
    if (options.find(key) != nullptr && options.find("gpus_per_node") == nullptr) {
      refuse(options.place, quote(key) + " has no node to apply to", "add gpus-per-node=8");
    }
  }
  return nodes;
}

Cluster fat_tree_shape(const Sizes& sizes, const Config& options) {
  options.allow_keys({"bandwidth", "latency", "oversubscription", "rails", "leaf", "pod",
                      "gpus-per-node", "node-bandwidth", "node-latency", "routing", "seed",
                      "dimensions"});
  FatTree tree{.reduces = true};
  tree.ports_per_leaf = sizes.size() > 1 ? sizes[0] : tree.ports_per_leaf;
  tree.leaves_per_pod = sizes.size() > 1 ? sizes[1] : 0;
  read_fat_tree(options, tree);
  const ShapeNodes nodes = read_shape_nodes(options, gpus_of(sizes));
  if (tree.rails && nodes.gpus_per_node == 1) {
    refuse(options.place, "rails need nodes of several GPUs", "add gpus-per-node=8");
  }
  return make_fat_tree(gpus_of(sizes), tree, nodes);
}

Cluster dragonfly_shape(const Sizes& sizes, const Config& options) {
  options.allow_keys({"bandwidth", "latency", "router", "group", "global-links", "global-bandwidth",
                      "global-latency", "gpus-per-node", "node-bandwidth", "node-latency",
                      "routing", "seed", "dimensions"});
  // The balanced form has p ports and p global links on each of 2p routers, in 2p^2 + 1 groups.
  std::uint32_t p = 1;
  while (2 * p * p * (2 * p * p + 1) < gpus_of(sizes)) {
    ++p;
  }
  Dragonfly dragonfly{.ports_per_router = sizes.size() > 1 ? sizes[0] : p,
                      .routers_per_group = sizes.size() > 1 ? sizes[1] : 2 * p,
                      .reduces = true};
  read_dragonfly(options, dragonfly);
  return make_dragonfly(gpus_of(sizes), dragonfly, read_shape_nodes(options, gpus_of(sizes)));
}

}  // namespace

std::span<const ShapeKind> cluster_shapes() {
  static constexpr ShapeKind shapes[] = {
      {"ring", "ring:8", "Each GPU is linked to the next and the previous", 1,
       grid_shape<Axis::Kind::ring>},
      {"switch", "switch:8", "Every GPU is on one switch", 1,
       grid_shape<Axis::Kind::network_switch>},
      {"full", "full:8", "Each GPU is linked to every other", 1, grid_shape<Axis::Kind::full>},
      {"mesh", "mesh:8x8", "A grid with open ends", 21, grid_shape<Axis::Kind::line>},
      {"torus", "torus:4x4x4", "A grid whose ends wrap round", 21, grid_shape<Axis::Kind::ring>},
      {"fat-tree", "fat-tree:16x4", "GPUs per leaf x leaves, or x leaves per pod x pods", 3,
       fat_tree_shape},
      {"dragonfly", "dragonfly:4x8x9", "GPUs per router x routers per group x groups", 3,
       dragonfly_shape},
  };
  return shapes;
}

const ShapeKind* find_shape(std::string_view name) {
  for (const ShapeKind& shape : cluster_shapes()) {
    if (normalized_name(shape.name) == normalized_name(name)) {
      return &shape;
    }
  }
  return nullptr;
}

Cluster make_shape(const ShapeKind& shape, const ClusterSpec& spec) {
  const std::string& place = spec.options.place;
  const std::string remedy = fmt::format("write it like {}", shape.example);
  if (spec.sizes.empty()) {
    refuse(place, fmt::format("the {} has no size", shape.name), remedy);
  }
  const Sizes sizes = parse_sizes(spec.sizes, place);
  if (sizes.size() > shape.most_sizes) {
    refuse(place, fmt::format("a {} cannot have the size {}", shape.name, quote(spec.sizes)),
           remedy);
  }
  return shape.make(sizes, spec.options);
}

}  // namespace rankcast
