#include "cluster/formats/yaml/cluster_yaml.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "cluster/builder.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

constexpr std::int64_t cluster_format = 1;

void append_items(Config& list, const Config& more) {
  std::vector<Config> items;
  for (const Config* part : {static_cast<const Config*>(&list), &more}) {
    std::ranges::copy(one_or_many(*part), std::back_inserter(items));
  }
  list.shape = Config::Shape::list;
  list.scalar.clear();
  list.children = std::move(items);
}

void merge_maps(Config& base, const Config& changes, bool top_level) {
  for (const Config& change : changes.entries()) {
    const std::string key = normalized_name(change.key);
    const auto old = std::ranges::find(
        base.children, key, [](const Config& entry) { return normalized_name(entry.key); });
    if (old == base.children.end()) {
      base.children.push_back(change);
    } else if (top_level && (key == "switches" || key == "links" || key == "overrides")) {
      append_items(*old, change);
    } else if (old->shape == Config::Shape::map && key == "nodes" &&
               change.shape == Config::Shape::scalar) {
      Config count{.shape = Config::Shape::map, .children = {change}};
      count.children.front().key = "count";
      merge_maps(*old, count, false);
    } else if (old->shape == Config::Shape::map && change.shape == Config::Shape::map &&
               change.find("shape") == nullptr && key != "congestioncontrol") {
      merge_maps(*old, change, false);
    } else {
      *old = change;
    }
  }
}

Routing read_routing(const Config& value) {
  constexpr std::array<std::string_view, 2> names{"spray", "ecmp"};
  const auto* found = std::ranges::find(names, normalized_name(value.text()));
  if (found == names.end()) {
    refuse(value.place, "unknown routing " + quote(value.text()),
           suggest_name(value.text(), names));
  }
  return found == names.begin() ? Routing::spray : Routing::ecmp;
}

void read_dimensions(const Config& list, Cluster& cluster) {
  cluster.dimensions.clear();
  cluster.from_astra = false;
  double product = 1;
  for (const Config& size : one_or_many(list)) {
    cluster.dimensions.push_back(static_cast<std::uint32_t>(size.integer(1, max_gpus)));
    product *= cluster.dimensions.back();
  }
  if (product != static_cast<double>(cluster.gpus.size())) {
    refuse(list.place,
           fmt::format("the dimensions multiply to {:.0f}, but there are {}", product,
                       counted(std::ssize(cluster.gpus), "GPU")),
           "make the two equal");
  }
}

}  // namespace

void check_cluster_description(const Config& description) {
  const Config* format = description.find("format");
  if (format != nullptr &&
      format->integer(1, std::numeric_limits<std::int64_t>::max()) > cluster_format) {
    refuse(format->place,
           fmt::format("the file has format {}, and this Rankcast reads format {}", format->text(),
                       cluster_format),
           "use a newer Rankcast");
  }
  description.allow_keys(
      {"format",    "name",       "description", "base", "gpu",       "costs",         "library",
       "nodes",     "fabric",     "gpus",        "nics", "switches",  "links",         "overrides",
       "placement", "dimensions", "routing",     "seed", "transport", "reroute_delay", "sites"});
}

void merge_cluster_descriptions(Config& base, const Config& changes) {
  merge_maps(base, changes, true);
}

void apply_cluster_description(const Config& description, const RankDemand& ranks,
                               Cluster& cluster) {
  // Placement comes before the overrides, which speak of ranks.
  const auto section = [&](std::string_view key, const auto& read) {
    if (const Config* value = description.find(key)) {
      read(*value);
    }
  };
  section("name", [&](const Config& value) { cluster.name = value.text(); });
  section("description", [&](const Config& value) { cluster.description = value.text(); });
  section("gpu", [&](const Config& value) { read_gpu_model(value, cluster.gpu_model); });
  section("costs", [&](const Config& value) { read_software_costs(value, cluster.costs); });
  section("library", [&](const Config& value) { read_library(value, cluster); });
  section("transport", [&](const Config& value) { read_transport(value, cluster); });
  const auto has = [&](std::string_view key) { return description.find(key) != nullptr; };
  const bool is_free_to_place = has("nodes") && !has("placement") && !has("dimensions");
  const RankDemand demand = is_free_to_place ? ranks : ranks.count;
  read_graph(description, demand, cluster);
  if (cluster.gpus.empty()) {
    refuse(cluster.name, "the cluster has no GPU", "add nodes, gpus or a base");
  }
  const std::size_t usable = keep_runs_whole(demand, cluster);
  section("placement", [&](const Config& value) { read_placement(value, cluster); });
  section("overrides", [&](const Config& value) {
    read_overrides(value, description.find("reroute_delay"), cluster);
  });
  if (usable < cluster.gpus.size()) {
    cluster.gpus.resize(usable);
    cluster.dimensions = dimensions_of_nodes(cluster);
  }
  section("dimensions", [&](const Config& value) { read_dimensions(value, cluster); });
  section("routing", [&](const Config& value) { cluster.routing = read_routing(value); });
  section("seed", [&](const Config& value) {
    cluster.seed = value.integer(0, std::numeric_limits<std::int64_t>::max());
  });
}

}  // namespace rankcast
