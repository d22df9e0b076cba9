#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/formats/yaml/names.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

/// A count, which stands for STEM0, STEM1 and so on, or the names themselves.
std::vector<std::string> declared_names(const Config& block, std::string_view key,
                                        std::string_view stem) {
  const Config* value = block.find(key);
  if (value == nullptr) {
    return {};
  }
  if (!to_number(trim(value->scalar))) {
    return expand_names(*value);
  }
  std::vector<std::string> names(value->integer(0, max_gpus));
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = fmt::format("{}{}", stem, i);
  }
  return names;
}

void declare_switches(const Config& block, Cluster& cluster) {
  const Config* switches = block.find("switches");
  if (switches == nullptr) {
    return;
  }
  if (switches->shape == Config::Shape::scalar) {
    for (std::string& name : declared_names(block, "switches", "switch")) {
      add_switch(cluster, std::move(name));
    }
    return;
  }
  for (const Config& entry : one_or_many(*switches)) {
    const bool detailed = entry.shape == Config::Shape::map;
    if (detailed) {
      entry.allow_keys({"name", "reduces"});
    }
    const bool reduces =
        detailed && entry.find("reduces") != nullptr && entry.at("reduces").boolean();
    for (std::string& name : expand_names(detailed ? entry.at("name") : entry)) {
      add_switch(cluster, std::move(name), reduces);
    }
  }
}

struct Declared {
  std::vector<DeviceId> gpus;
  std::vector<DeviceId> nics;

  [[nodiscard]] const std::vector<DeviceId>& ports() const { return nics.empty() ? gpus : nics; }
};

/// Each GPU is a node of its own.
Declared declare_devices(const Config& block, Cluster& cluster) {
  Declared declared;
  std::uint32_t node = cluster.gpus.empty() ? 0 : cluster.gpus.back().node + 1;
  for (std::string& name : declared_names(block, "gpus", "gpu")) {
    declared.gpus.push_back(add_gpu(cluster, std::move(name), node++));
  }
  for (std::string& name : declared_names(block, "nics", "nic")) {
    declared.nics.push_back(add_nic(cluster, std::move(name)));
  }
  declare_switches(block, cluster);
  return declared;
}

/// Shares the NICs evenly between the GPUs, unless the node's own links say how they are attached.
void attach_nics(const Declared& declared, const Config* fabric, Cluster& node) {
  const auto at_nic = [&](const Link& link) {
    return node.devices[link.to.index()].kind == DeviceKind::nic;
  };
  if (declared.nics.empty() || fabric == nullptr || std::ranges::any_of(node.links, at_nic)) {
    return;
  }
  const Cable cable{read_cable(*fabric, {}).bandwidth, Time()};
  const std::size_t count = std::max(declared.gpus.size(), declared.nics.size());
  for (std::size_t i = 0; i < count; ++i) {
    connect(node, declared.gpus[i * declared.gpus.size() / count],
            declared.nics[i * declared.nics.size() / count], cable);
  }
}

/// Copies a node into the cluster, and returns the id that its first device has there.
std::uint32_t stamp_node(const Cluster& node, Cluster& cluster) {
  const std::uint32_t number = cluster.gpus.empty() ? 0 : cluster.gpus.back().node + 1;
  const auto first = static_cast<std::uint32_t>(cluster.devices.size());
  for (const Device& device : node.devices) {
    std::string name = fmt::format("node{}/{}", number, device.name);
    if (device.kind == DeviceKind::gpu) {
      add_gpu(cluster, std::move(name), number);
    } else if (device.kind == DeviceKind::nic) {
      add_nic(cluster, std::move(name));
    } else {
      add_switch(cluster, std::move(name), device.reduces);
    }
  }
  for (const Link& link : node.links) {
    add_link(cluster, DeviceId(first + link.from.index()), DeviceId(first + link.to.index()),
             {link.bandwidth, link.latency});
  }
  return first;
}

void add_nodes(const Config& pattern, const Config* fabric, const RankDemand& ranks,
               std::uint32_t sites, Cluster& cluster, std::vector<std::vector<DeviceId>>& ports) {
  pattern.allow_keys({"count", "gpus", "nics", "switches", "links"});
  Cluster node{.name = cluster.name};
  const Declared declared = declare_devices(pattern, node);
  if (declared.gpus.empty()) {
    refuse(pattern.place, "a node has no GPU", "add gpus: 8, for example");
  }
  if (const Config* links = pattern.find("links")) {
    read_links(*links, node);
  }
  attach_nics(declared, fabric, node);

  const std::int64_t used = ranks.ranks_on_node(static_cast<std::uint32_t>(declared.gpus.size()));
  auto count = static_cast<std::uint32_t>(
      std::max<std::int64_t>(1, divide_rounding_up(ranks.count - std::ssize(cluster.gpus), used)));
  count += (sites - (ports.size() + count) % sites) % sites;
  read_count(pattern, "count", max_gpus, count);
  check_cluster_size(static_cast<double>(count * declared.gpus.size()),
                     static_cast<double>(count * node.links.size()), pattern.place);
  for (std::uint32_t copy = 0; copy < count; ++copy) {
    const std::uint32_t first = stamp_node(node, cluster);
    ports.emplace_back();
    for (const DeviceId port : declared.ports()) {
      ports.back().emplace_back(first + port.index());
    }
  }
}

/// Sites share out the nodes of the description's own templates.
void check_sites(const Config& description, const Sites& sites, NodePorts ports,
                 const Cluster& cluster) {
  const std::string& place = description.at("sites").at("count").place;
  const Config* fabric = description.find("fabric");
  if (fabric == nullptr || normalized_name(fabric->at("shape").text()) != "fattree" ||
      cluster.gpus.empty() || cluster.gpus.back().node + 1 != ports.size()) {
    refuse(place, "sites need nodes that a fat tree joins",
           "start from a preset, or describe `nodes` and a `fabric` of the shape fat-tree");
  }
  if (ports.size() < sites.count) {
    refuse(place,
           fmt::format("{} cannot be shared among {}", counted(std::ssize(ports), "node"),
                       counted(sites.count, "site")),
           "give at least one node for each site; the count of nodes is that of all sites");
  }
}

void add_fabric(const Config& fabric, NodePorts ports, const Sites& sites, Cluster& cluster) {
  const Config& shape = fabric.at("shape");
  if (ports.empty()) {
    refuse(fabric.place, "the fabric has nothing to join", "describe nodes or gpus in this file");
  }
  // A lone node's traffic stays inside it.
  const NodePorts joined = ports.size() > 1 ? ports : NodePorts();
  const auto cable = [&] { return Cable{fabric.at("bandwidth").rate(), Time()}; };
  if (normalized_name(shape.text()) == "fattree") {
    fabric.allow_keys({"shape", "bandwidth", "efficiency", "latency", "leaf", "pod",
                       "oversubscription", "rails", "reduces"});
    FatTree tree{.cable = cable()};
    read_fat_tree(fabric, tree);
    sites.count > 1 ? add_sites(cluster, ports, tree, sites) : add_fat_tree(cluster, joined, tree);
  } else if (normalized_name(shape.text()) == "dragonfly") {
    fabric.allow_keys({"shape", "bandwidth", "efficiency", "latency", "router", "group",
                       "global_links", "global_bandwidth", "global_latency", "reduces"});
    Dragonfly dragonfly{.cable = cable()};
    read_dragonfly(fabric, dragonfly);
    add_dragonfly(cluster, joined, dragonfly);
    cluster.routing = Routing::ecmp;
  } else {
    constexpr std::array<std::string_view, 2> shapes{"fat-tree", "dragonfly"};
    refuse(shape.place, "unknown fabric shape " + quote(shape.text()),
           suggest_name(shape.text(), shapes));
  }
}

}  // namespace

void read_graph(const Config& description, const RankDemand& ranks, Cluster& cluster) {
  const std::size_t gpus_before = cluster.gpus.size();
  const Config* fabric = description.find("fabric");
  const Sites sites = read_sites(description);
  std::vector<std::vector<DeviceId>> ports;
  if (const Config* nodes = description.find("nodes")) {
    const auto patterns = one_or_many(*nodes);
    for (const Config& pattern : patterns) {
      add_nodes(pattern, fabric, &pattern == &patterns.back() ? ranks : RankDemand(),
                &pattern == &patterns.back() ? sites.count : 1, cluster, ports);
    }
  }
  const Declared loose = declare_devices(description, cluster);
  for (const DeviceId port : loose.ports()) {
    ports.push_back({port});
  }
  if (sites.count > 1) {
    check_sites(description, sites, ports, cluster);
  }
  if (fabric != nullptr) {
    add_fabric(*fabric, ports, sites, cluster);
  }
  if (const Config* links = description.find("links")) {
    read_links(*links, cluster);
  } else if (!loose.gpus.empty()) {
    static_cast<void>(DeviceNames(cluster, cluster.name));
  }
  if (cluster.gpus.size() != gpus_before) {
    cluster.grid.clear();
    cluster.from_astra = false;
    cluster.dimensions = dimensions_of_nodes(cluster);
  }
}

}  // namespace rankcast
