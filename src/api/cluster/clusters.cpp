#include "rankcast/clusters.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "base/io/config.h"
#include "base/text.h"
#include "cluster/finish.h"
#include "cluster/load/load_cluster.h"
#include "cluster/load/presets.h"
#include "cluster/load/shape_specs.h"
#include "cluster/parts.h"
#include "cluster/router.h"

namespace rankcast {
namespace {

double in_gigabytes_per_second(Rate rate) { return static_cast<double>(rate.count()) / 1e9; }

/// "node3/gpu12" gives "node*/gpu*".
std::string name_family(std::string_view name) {
  std::string family;
  for (const char letter : name) {
    if (std::isdigit(static_cast<unsigned char>(letter)) == 0) {
      family += letter;
    } else if (!family.ends_with('*')) {
      family += '*';
    }
  }
  return family;
}

std::vector<LinkGroup> group_links(const Cluster& cluster, bool every_link) {
  std::vector<std::string> families;
  families.reserve(cluster.devices.size());
  for (const Device& device : cluster.devices) {
    families.push_back(name_family(device.name));
  }
  std::vector<LinkGroup> groups;
  std::map<std::tuple<std::string_view, std::string_view, Rate, Time>, std::size_t> group_of;
  for (const Link& link : cluster.links) {
    const std::string& from = families[link.from.index()];
    const std::string& to = families[link.to.index()];
    const auto [entry, fresh] =
        group_of.try_emplace({from, to, link.bandwidth, link.latency}, groups.size());
    if (fresh || every_link) {
      groups.push_back({cluster.devices[link.from.index()].name,
                        cluster.devices[link.to.index()].name, 1,
                        in_gigabytes_per_second(link.bandwidth), to_nanoseconds(link.latency)});
      continue;
    }
    LinkGroup& group = groups[entry->second];
    ++group.count;
    group.from = group.from == cluster.devices[link.from.index()].name ? group.from : from;
    group.to = group.to == cluster.devices[link.to.index()].name ? group.to : to;
  }
  return groups;
}

RouteDescription describe_route(const Cluster& cluster, Router& router, std::uint32_t from,
                                std::uint32_t to) {
  Route route;
  router.unicast(GpuId(from), GpuId(to), 0, route);
  RouteDescription description{.from = from, .to = to, .latency_ns = to_nanoseconds(route.latency)};
  description.devices.push_back(cluster.devices[cluster.gpus[from].device.index()].name);
  Rate slowest = route.links.empty() ? Rate() : Rate::max();
  for (const LinkId id : route.links) {
    description.devices.push_back(cluster.devices[cluster.links[id.index()].to.index()].name);
    slowest = std::min(slowest, cluster.links[id.index()].bandwidth);
  }
  description.bandwidth_gb_s = in_gigabytes_per_second(slowest);
  return description;
}

std::vector<RouteDescription> describe_routes(const Cluster& cluster, const ClusterQuery& query,
                                              Warnings& warnings) {
  Router router(cluster);
  std::vector<RouteDescription> routes;
  routes.reserve(query.routes.size());
  for (const auto& [from, to] : query.routes) {
    routes.push_back(describe_route(cluster, router, from, to));
  }
  const auto gpus = static_cast<std::uint32_t>(cluster.gpus.size());
  for (const std::uint32_t to : std::set{1U, gpus / 2, gpus - 1}) {
    try {
      if (query.routes.empty() && to > 0 && to < gpus) {
        routes.push_back(describe_route(cluster, router, 0, to));
      }
    } catch (const Error& error) {
      warnings.add(std::string(split(error.what(), '\n').front()));
    }
  }
  return routes;
}

void count_devices(const Cluster& cluster, ClusterDescription& description) {
  std::set<std::uint32_t> nodes;
  for (const Gpu& gpu : cluster.gpus) {
    nodes.insert(gpu.node);
    description.speeds.push_back(gpu.speed);
  }
  if (std::ranges::count(description.speeds, 1.0) == std::ssize(description.speeds)) {
    description.speeds.clear();
  }
  description.gpus = std::ssize(cluster.gpus);
  description.nodes = std::ssize(nodes);
  description.nics = std::ranges::count(cluster.devices, DeviceKind::nic, &Device::kind);
  description.switches =
      std::ranges::count(cluster.devices, DeviceKind::network_switch, &Device::kind);
}

}  // namespace

ClusterList list_clusters() {
  ClusterList list;
  for (const Preset& preset : cluster_presets()) {
    const std::string name(preset.name);
    list.presets.push_back({name, name, parse_yaml(preset.yaml, name).at("description").text()});
  }
  for (const ShapeKind& shape : cluster_shapes()) {
    list.shapes.push_back(
        {std::string(shape.name), std::string(shape.example), std::string(shape.description)});
  }
  return list;
}

std::string preset_yaml(const std::string& name) {
  const Preset* preset = find_preset(name);
  if (preset == nullptr) {
    refuse("--yaml", quote(name) + " is not the plain name of a preset",
           "to change any other cluster, start a YAML file with `base: " + name + "`");
  }
  return std::string(preset->yaml);
}

std::vector<std::string> cluster_files(const std::string& spec) {
  try {
    return find_cluster_files(spec);
  } catch (const Error&) {
    return {};  // Loading the cluster explains it.
  }
}

ClusterDescription describe_cluster(const std::string& spec, const ClusterQuery& query) {
  Warnings warnings;
  Cluster cluster = load_unpooled_cluster({.spec = spec, .ranks = query.ranks}, warnings);
  ClusterDescription description{
      .name = cluster.name,
      .description = cluster.description,
      .dimensions = cluster.dimensions,
      .routing = !cluster.grid.empty()              ? "dimension order"
                 : cluster.routing == Routing::ecmp ? "ecmp"
                                                    : "spray",
      .seed = cluster.seed,
      .peak_tflops = cluster.gpu_model.peak_flops / 1e12,
      .memory_bandwidth_gb_s = in_gigabytes_per_second(cluster.gpu_model.memory_bandwidth),
      .memory_bytes = cluster.gpu_model.memory.count(),
      .launch_ns = to_nanoseconds(cluster.costs.launch),
      .links = group_links(cluster, query.every_link)};
  count_devices(cluster, description);
  finish_cluster(cluster, warnings);
  description.routes = describe_routes(cluster, query, warnings);
  if (const std::string parts = describe_separate_parts(cluster); !parts.empty()) {
    warnings.add(cluster.name + ": " + parts);
  }
  description.warnings = warnings.messages();
  return description;
}

}  // namespace rankcast
