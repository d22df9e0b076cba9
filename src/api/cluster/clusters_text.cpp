#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/clusters.h"

namespace rankcast {
namespace {

std::string bandwidth_text(double gb_s) { return format_rate(Rate(std::llround(gb_s * 1e9))); }
std::string latency_text(double ns) { return format_time(round_to_time(ns * 1e3)); }

std::string cluster_kinds_text(const std::vector<ClusterKind>& kinds) {
  Table table;
  for (const ClusterKind& kind : kinds) {
    table.add({kind.example, kind.description});
  }
  return table.text("  ");
}

std::string cluster_facts_text(const ClusterDescription& cluster) {
  Table table;
  table.add(
      {"Cluster", cluster.name + (cluster.description.empty() ? "" : ": ") + cluster.description});
  table.add({"Devices", fmt::format("{} in {}, {}, {} switch{}", counted(cluster.gpus, "GPU"),
                                    counted(cluster.nodes, "node"), counted(cluster.nics, "NIC"),
                                    cluster.switches, cluster.switches == 1 ? "" : "es")});
  std::string dimensions;
  for (const std::uint32_t size : cluster.dimensions) {
    dimensions += fmt::format("{}{}", dimensions.empty() ? "" : " x ", size);
  }
  table.add({"Dimensions", dimensions.empty() ? "none" : dimensions});
  table.add({"Routing", cluster.routing == "ecmp" ? fmt::format("ecmp, seed {}", cluster.seed)
                                                  : cluster.routing});
  if (cluster.peak_tflops > 0) {
    table.add({"GPU", fmt::format("{:g} TFLOP/s, {} at {}", cluster.peak_tflops,
                                  format_size(Bytes(cluster.memory_bytes)),
                                  bandwidth_text(cluster.memory_bandwidth_gb_s))});
  }
  if (!cluster.speeds.empty()) {
    const auto [slowest, fastest] = std::ranges::minmax_element(cluster.speeds);
    table.add({"Speeds", fmt::format("from {:g} (rank {}) to {:g}", *slowest,
                                     slowest - cluster.speeds.begin(), *fastest)});
  }
  return table.text();
}

std::string link_groups_text(const std::vector<LinkGroup>& groups) {
  Table table("lllrrr");
  table.add({"From", "", "To", "Count", "Bandwidth", "Latency"});
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const LinkGroup& group = groups[i];
    const LinkGroup* next = i + 1 < groups.size() ? &groups[i + 1] : nullptr;
    const bool both = next != nullptr && next->from == group.to && next->to == group.from &&
                      next->count == group.count && next->bandwidth_gb_s == group.bandwidth_gb_s &&
                      next->latency_ns == group.latency_ns;
    table.add({group.from, both ? "<->" : " ->", group.to, std::to_string(group.count),
               bandwidth_text(group.bandwidth_gb_s), latency_text(group.latency_ns)});
    i += both ? 1 : 0;
  }
  return table.text();
}

std::string routes_text(const std::vector<RouteDescription>& routes) {
  constexpr std::size_t shown_at_each_end = 6;
  Table table("lrrl");
  table.add({"Route", "Bandwidth", "Latency", "Path"});
  for (const RouteDescription& route : routes) {
    std::string path;
    for (std::size_t i = 0; i < route.devices.size(); ++i) {
      if (i < shown_at_each_end || i + shown_at_each_end >= route.devices.size()) {
        path += (i == 0 ? "" : " > ") + route.devices[i];
      } else if (i == shown_at_each_end) {
        path += " > ...";
      }
    }
    table.add({fmt::format("{} to {}", route.from, route.to), bandwidth_text(route.bandwidth_gb_s),
               latency_text(route.latency_ns), path});
  }
  return table.text();
}

}  // namespace

RANKCAST_JSON_KEYS(ClusterKind, name, example, description)
RANKCAST_JSON_KEYS(ClusterList, presets, shapes)
RANKCAST_JSON_KEYS(LinkGroup, from, to, count, bandwidth_gb_s, latency_ns)
RANKCAST_JSON_KEYS(RouteDescription, from, to, bandwidth_gb_s, latency_ns, devices)
RANKCAST_JSON_KEYS(ClusterDescription, name, description, gpus, nodes, nics, switches, dimensions,
                   routing, seed, peak_tflops, memory_bandwidth_gb_s, memory_bytes, launch_ns,
                   speeds, links, routes)

std::string to_json(const ClusterList& list) { return json_of("cluster list", list); }

std::string summary(const ClusterList& list) {
  return "Presets, which grow to fit the ranks (options: nodes, nics, oversubscription, "
         "routing)\n" +
         cluster_kinds_text(list.presets) + "\nShapes (options: bandwidth, latency)\n" +
         cluster_kinds_text(list.shapes) +
         "\nA cluster can also be a file: Rankcast's YAML, ASTRA-sim's network.yml or an ns-3 "
         "topology.\n";
}

std::string to_json(const ClusterDescription& cluster) { return json_of("cluster show", cluster); }

std::string summary(const ClusterDescription& cluster) {
  return cluster_facts_text(cluster) +
         (cluster.links.empty() ? "" : "\n" + link_groups_text(cluster.links)) +
         (cluster.routes.empty() ? "" : "\n" + routes_text(cluster.routes));
}

}  // namespace rankcast
