#include "cluster/grid.h"

#include <fmt/core.h>

#include <utility>

namespace rankcast {
namespace {

/// Which row along an axis holds the GPU at `position`.
std::uint32_t row_of(std::uint32_t position, std::uint32_t stride, std::uint32_t size) {
  return position / (stride * size) * stride + position % stride;
}

bool has_switches(Axis axis) { return axis.kind == Axis::Kind::network_switch && axis.size > 1; }

void join_axis(Cluster& cluster, const GridAxis& joined, std::uint32_t stride, bool reduces) {
  const auto [kind, size] = joined.axis;
  const auto gpus = static_cast<std::uint32_t>(cluster.gpus.size());
  const auto first_switch = static_cast<std::uint32_t>(cluster.devices.size());
  for (std::uint32_t row = 0; has_switches(joined.axis) && row < gpus / size; ++row) {
    add_switch(cluster, fmt::format("switch{}", cluster.devices.size() - gpus), reduces);
  }
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    const std::uint32_t at = gpu / stride % size;
    const auto join = [&](std::uint32_t other) {
      connect(cluster, DeviceId(gpu), DeviceId(other), joined.cable);
    };
    if (has_switches(joined.axis)) {
      join(first_switch + row_of(gpu, stride, size));
    } else if (kind == Axis::Kind::full) {
      for (std::uint32_t step = 1; at + step < size; ++step) {
        join(gpu + step * stride);
      }
    } else if (at + 1 < size) {
      join(gpu + stride);
    } else if (kind == Axis::Kind::ring && size > 2) {
      join(gpu - at * stride);
    }
  }
}

std::uint32_t next_on_axis(Axis axis, std::uint32_t at, std::uint32_t goal) {
  if (axis.kind == Axis::Kind::line) {
    return at < goal ? at + 1 : at - 1;
  }
  if (axis.kind == Axis::Kind::ring) {
    const std::uint32_t upwards = (goal + axis.size - at) % axis.size;
    return (2 * upwards <= axis.size ? at + 1 : at + axis.size - 1) % axis.size;
  }
  return goal;
}

}  // namespace

Cluster make_grid(std::string name, std::span<const GridAxis> axes, bool switches_reduce) {
  double gpus = 1;
  double links_per_gpu = 0;
  for (const auto& [axis, cable] : axes) {
    check_cable(cable, name);
    gpus *= axis.size;
    links_per_gpu += axis.kind == Axis::Kind::full || axis.size == 1 ? axis.size - 1 : 2;
  }
  check_cluster_size(gpus, gpus * links_per_gpu, name);

  Cluster cluster{.name = std::move(name)};
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    add_gpu(cluster, fmt::format("gpu{}", gpu), 0);
  }
  std::uint32_t stride = 1;
  for (const GridAxis& joined : axes) {
    join_axis(cluster, joined, stride, switches_reduce);
    cluster.grid.push_back(joined.axis);
    cluster.dimensions.push_back(joined.axis.size);
    stride *= joined.axis.size;
  }
  return cluster;
}

void append_grid_route(const Cluster& cluster, const Adjacency& leaving, DeviceId from, DeviceId to,
                       std::vector<LinkId>& links) {
  const auto hop = [&](std::uint32_t a, std::uint32_t b) {
    links.push_back(leaving.between(DeviceId(a), DeviceId(b)).front().link);
  };
  std::uint32_t gpus = 1;
  for (const Axis axis : cluster.grid) {
    gpus *= axis.size;
  }
  std::uint32_t position = from.index();
  std::uint32_t stride = 1;
  std::uint32_t first_switch = gpus;
  for (const Axis axis : cluster.grid) {
    const std::uint32_t goal = to.index() / stride % axis.size;
    for (std::uint32_t at = position / stride % axis.size; at != goal;) {
      const std::uint32_t next = next_on_axis(axis, at, goal);
      const std::uint32_t reached = position - at * stride + next * stride;
      if (has_switches(axis)) {
        const std::uint32_t hub = first_switch + row_of(position, stride, axis.size);
        hop(position, hub);
        hop(hub, reached);
      } else {
        hop(position, reached);
      }
      position = reached;
      at = next;
    }
    if (cluster.lowest_dimension_only && position != from.index()) {
      return;
    }
    stride *= axis.size;
    first_switch += has_switches(axis) ? gpus / axis.size : 0;
  }
}

}  // namespace rankcast
