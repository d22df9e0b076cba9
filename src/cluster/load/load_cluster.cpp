#include "cluster/load/load_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "cluster/builder.h"
#include "cluster/finish.h"
#include "cluster/formats/astra_network/network.h"
#include "cluster/formats/ns3/ns3.h"
#include "cluster/formats/yaml/cluster_yaml.h"
#include "cluster/load/older_library.h"
#include "cluster/load/presets.h"
#include "cluster/load/shape_specs.h"
#include "cluster/load/spec.h"
#include "cluster/sites.h"

namespace rankcast {
namespace {

/// Gives every entry with the value's key, at any depth, that value. Returns their number.
int replace_everywhere(Config& tree, const Config& value) {
  int count = 0;
  for (Config& child : tree.children) {
    if (normalized_name(child.key) == normalized_name(value.key)) {
      child = value;
      ++count;
    }
    count += replace_everywhere(child, value);
  }
  return count;
}

/// Leaves the links as their data sheets have them: without efficiencies and fitted scales.
void remove_losses(Config& description) {
  replace_everywhere(description,
                     {.shape = Config::Shape::scalar, .key = "efficiency", .scalar = "1"});
  for (Config& section : description.children) {
    std::erase_if(section.children, [&](const Config& entry) {
      return normalized_name(section.key) == "overrides" && entry.shape == Config::Shape::map &&
             entry.find("links") != nullptr && entry.find("scale") != nullptr;
    });
  }
}

/// Gathers a spec and the chain of bases below it into one graph and one description to apply.
class ClusterSource {
 public:
  explicit ClusterSource(Warnings& warnings, bool makes_shapes = true)
      : warnings_(warnings), makes_shapes_(makes_shapes) {}

  void add_spec(std::string_view text, const std::string& folder, const std::string& place) {
    constexpr int most_bases = 16;
    if (++depth_ > most_bases) {
      refuse(place, "the chain of bases does not end", "make sure that no file is its own base");
    }
    if (trim(text).starts_with('{')) {
      add_description(parse_yaml(text, "cluster description"), folder);
      return;
    }
    const ClusterSpec spec = parse_cluster_spec(text, folder, place);
    const ShapeKind* shape = spec.is_file ? nullptr : find_shape(spec.head);
    if (shape != nullptr) {
      start = makes_shapes_ ? make_shape(*shape, spec) : Cluster();
    } else {
      add_named(spec);
      route_size_options(spec);
    }
    move_option(spec, "routing", "", "routing");
    move_option(spec, "seed", "", "seed");
    if (const Config* value = spec.options.find("dimensions")) {
      const std::string path = (value->text().starts_with('/') ? "" : folder) + value->text();
      const bool numbers = value->text().find_first_not_of("0123456789xX") == std::string::npos;
      dimensions = numbers ? parse_sizes(value->text(), place)
                           : read_logical_dimensions(files.emplace_back(path));
    }
  }

  Cluster start;
  Config description{.shape = Config::Shape::map};
  std::vector<std::uint32_t> dimensions;
  bool is_ns3 = false;
  std::vector<std::string> files;  ///< All that were read.

 private:
  void add_named(const ClusterSpec& spec) {
    const Config* nvls = spec.options.find("nvls");
    if (nvls != nullptr && !nvswitches_reduce_) {
      nvswitches_reduce_ = nvls->boolean();
    }
    if (spec.is_file) {
      add_file(spec.head);
    } else if (const Preset* preset = find_preset(spec.head)) {
      add_description(parse_yaml(preset->yaml, "preset " + std::string(preset->name)), "");
    } else {
      refuse_unknown(spec);
    }
    if (nvls != nullptr && !is_ns3) {
      refuse(nvls->place, "the option 'nvls' is for SimAI's topologies",
             "leave it out; in a cluster file, set a switch's `reduces`");
    }
    if (!spec.sizes.empty()) {
      refuse(spec.options.place, quote(spec.sizes) + " is not an option",
             "write options as name=value, as in dgx-h100:nodes=4");
    }
  }

  [[noreturn]] static void refuse_unknown(const ClusterSpec& spec) {
    if (spec.head.find_first_of("./") != std::string::npos) {
      refuse(spec.options.place, "there is no file " + quote(spec.head),
             "check the path, or run `rankcast cluster list` for the presets and shapes");
    }
    std::vector<std::string_view> known;
    std::ranges::transform(cluster_presets(), std::back_inserter(known), &Preset::name);
    std::ranges::transform(cluster_shapes(), std::back_inserter(known), &ShapeKind::name);
    refuse(spec.options.place, quote(spec.head) + " is not a preset, a shape or a file",
           suggest_name(spec.head, known));
  }

  void add_file(const std::string& path) {
    files.push_back(path);
    const std::string content = read_text_file(path);
    if (is_ns3_topology(content)) {
      add_ns3_topology(content, path);
    } else if (const auto named = ns3_topology_named_in(content)) {
      add_ns3_configuration(path, *named);
    } else if (const Config document = parse_yaml(content, path); is_astra_network(document)) {
      start = read_astra_network(document, path, warnings_);
    } else if (document.shape != Config::Shape::map) {
      refuse(path, "the file does not describe a cluster",
             "give Rankcast's YAML, ASTRA-sim's network.yml or an ns-3 topology");
    } else if (document.find("logical-dims") != nullptr) {
      refuse(path, "the file gives logical dimensions, but no links",
             "name it beside the physical topology: --cluster TOPOLOGY:dimensions=" + path);
    } else if (document.find("topologies-per-dim") != nullptr) {
      refuse(path, "this is a network file of ASTRA-sim 1.0",
             "write a network.yml: topologies-per-dim becomes topology, units-count npus_count, "
             "link-latency latency, and link-bandwidth (times the links to one peer) bandwidth");
    } else {
      add_description(document, folder_of(path));
    }
  }

  void add_ns3_topology(std::string_view content, const std::string& path) {
    start = read_ns3_topology(content, path, warnings_, nvswitches_reduce_);
    is_ns3 = true;
  }

  /// ns-3 resolves the path from its working directory, which is unknown here.
  void add_ns3_configuration(const std::string& path, const std::string& named) {
    const std::string folder = folder_of(path);
    for (const std::string& topology :
         {folder + named, named, folder + named.substr(folder_of(named).size())}) {
      if (is_readable_path(topology)) {
        files.push_back(topology);
        add_ns3_topology(read_text_file(topology), topology);
        warnings_.add(path + ": only the topology is used, since no packet is simulated");
        return;
      }
    }
    refuse(path, "there is no TOPOLOGY_FILE " + quote(named), "give the topology file itself");
  }

  void add_description(Config document, const std::string& folder) {
    check_cluster_description(document);
    if (const Config* base = document.find("base")) {
      add_spec(base->text(), folder, base->place);
      std::erase_if(description.children,
                    [](const Config& entry) { return normalized_name(entry.key) == "name"; });
    }
    const Config* library = description.find("library");
    migrate_library(document, library != nullptr && library->shape == Config::Shape::map,
                    warnings_);
    merge_cluster_descriptions(description, document);
  }

  /// Turns the options that resize a description into changes of it.
  void route_size_options(const ClusterSpec& spec) {
    spec.options.allow_keys({"nodes",
                             "gpus-per-node",
                             "nics",
                             "oversubscription",
                             "rails",
                             "leaf",
                             "pod",
                             "bandwidth",
                             "latency",
                             "efficiency",
                             "routing",
                             "seed",
                             "dimensions",
                             "nvls",
                             "pxn",
                             "one-thread",
                             "channels",
                             "sites",
                             "site-bandwidth",
                             "site-latency",
                             "site-window",
                             "site-placement"});
    route_site_options(spec);
    move_option(spec, "nodes", "nodes", "count");
    take_nics_along(spec);
    move_option(spec, "gpus-per-node", "nodes", "gpus");
    for (const char* key : {"pxn", "one-thread", "channels"}) {
      move_option(spec, key, "library", key);
    }
    move_option(spec, "nics", "nodes", "nics");
    for (const char* key : {"oversubscription", "rails", "leaf", "pod", "bandwidth", "latency"}) {
      move_option(spec, key, "fabric", key);
    }
    if (const Config* efficiency = spec.options.find("efficiency");
        efficiency != nullptr && replace_everywhere(description, *efficiency) == 0) {
      refuse(efficiency->place, "no link of this cluster has an efficiency",
             "leave the option out");
    }
  }

  void route_site_options(const ClusterSpec& spec) {
    const Config* count = spec.options.find("sites");
    if (count != nullptr && description.find("sites") == nullptr) {
      description.children.push_back(
          {.shape = Config::Shape::map, .place = count->place, .key = "sites"});
    }
    if (count != nullptr) {
      static_cast<void>(count->integer(1, max_sites));  // While it still has the option's name.
    }
    move_option(spec, "sites", "sites", "count");
    for (const std::string key : {"bandwidth", "latency", "window", "placement"}) {
      const Config* value = spec.options.find("site-" + key);
      if (value != nullptr && description.find("sites") == nullptr) {
        refuse(value->place, quote(value->key) + " has no sites to apply to", "add sites=2");
      }
      move_option(spec, "site-" + key, "sites", key);
    }
  }

  /// A node keeps as many NICs for each GPU as it had.
  void take_nics_along(const ClusterSpec& spec) {
    const Config* wanted = spec.options.find("gpus-per-node");
    const Config* nodes = description.find("nodes");
    if (wanted == nullptr || nodes == nullptr || nodes->shape != Config::Shape::map) {
      return;
    }
    const auto count_of = [&](std::string_view key) {
      const Config* entry = nodes->find(key);
      return entry == nullptr ? 0 : to_integer(entry->scalar).value_or(0);
    };
    if (count_of("gpus") > 0 && count_of("nics") > 0) {
      const std::int64_t nics =
          divide_rounding_up(count_of("nics") * wanted->integer(1, max_gpus), count_of("gpus"));
      merge_cluster_descriptions(
          description, parse_yaml(fmt::format("nodes: {{nics: {}}}", nics), wanted->place));
    }
  }

  void move_option(const ClusterSpec& spec, std::string_view option, const std::string& section,
                   const std::string& key) {
    const Config* value = spec.options.find(option);
    if (value == nullptr) {
      return;
    }
    Config change{.shape = Config::Shape::map, .key = section, .children = {*value}};
    change.children.front().key = key;
    if (!section.empty()) {
      const Config* target = description.find(section);
      if (target == nullptr || target->shape != Config::Shape::map) {
        refuse(value->place,
               fmt::format("the option {} needs a cluster with one {} section", quote(value->key),
                           quote(section)),
               "leave it out, or change the file");
      }
      if (section == "nodes") {
        static_cast<void>(value->integer(1, max_gpus));
      }
      change = Config{.shape = Config::Shape::map, .children = {change}};
    }
    merge_cluster_descriptions(description, change);
  }

  Warnings& warnings_;
  bool makes_shapes_;  ///< They can be large, and name no files.
  int depth_ = 0;
  std::optional<bool> nvswitches_reduce_;
};

/// How many GPUs a node needs for the links that a preset wires by name.
std::int64_t gpus_wired_by_preset(const Config& links) {
  std::int64_t count = 0;
  if (links.place.starts_with("preset ") && links.scalar.starts_with("gpu")) {
    count = to_integer(std::string_view(links.scalar).substr(3)).value_or(-1) + 1;
  }
  for (const Config& child : links.children) {
    count = std::max(count, gpus_wired_by_preset(child));
  }
  return count;
}

/// Otherwise the error would point into the preset's text, which the user did not write.
void refuse_cutting_preset_wiring(const Config& description) {
  const Config* nodes = description.find("nodes");
  if (nodes == nullptr || nodes->shape != Config::Shape::map) {
    return;
  }
  const Config* gpus = nodes->find("gpus");
  const std::int64_t wired = gpus_wired_by_preset(*nodes);
  if (gpus != nullptr && wired > 0 && gpus->integer(1, max_gpus) < wired) {
    refuse(gpus->place,
           fmt::format("this preset wires {} GPUs to each other in a fixed pattern, so a node "
                       "cannot have {}",
                       wired, gpus->text()),
           "keep its nodes whole, since a job with fewer ranks takes the first GPUs; or describe "
           "the smaller node and its links in a cluster file");
  }
}

void require_gpus(const Cluster& cluster, double wanted, const std::string& wanting,
                  const std::string& place) {
  if (wanted > static_cast<double>(cluster.gpus.size())) {
    refuse(place,
           fmt::format("{}, but the cluster has {}", wanting,
                       counted(std::ssize(cluster.gpus), cluster.from_astra ? "NPU" : "GPU")),
           cluster.from_astra ? "raise npus_count"
                              : "choose a larger cluster; a preset without nodes= grows to fit");
  }
}

}  // namespace

Cluster load_unpooled_cluster(const ClusterRequest& request, Warnings& warnings) {
  const std::string text = request.spec.empty() ? std::string(default_cluster) : request.spec;
  const std::string place = "cluster " + quote(text);
  ClusterSource source(warnings);
  source.add_spec(text, "", place);
  refuse_cutting_preset_wiring(source.description);
  if (request.at_nominal_speed) {
    remove_losses(source.description);
  }
  if (!request.logical_dimensions.empty()) {
    source.dimensions = read_logical_dimensions(request.logical_dimensions);
  }
  double logical_gpus = 1;
  for (const std::uint32_t size : source.dimensions) {
    logical_gpus *= size;
  }
  const double wanted = std::max<double>(request.ranks.count, logical_gpus);
  check_cluster_size(wanted, 0, place);

  Cluster cluster = std::move(source.start);
  cluster.name = text;
  apply_cluster_description(
      source.description,
      source.dimensions.empty() ? request.ranks : static_cast<std::uint32_t>(wanted), cluster);
  if (!source.dimensions.empty()) {
    const std::string product =
        fmt::format("the logical dimensions multiply to {:.0f}", logical_gpus);
    require_gpus(cluster, logical_gpus, product, place);
    if (logical_gpus < request.ranks.count) {
      refuse(place,
             fmt::format("{}, but there are {}", product, counted(request.ranks.count, "rank")),
             "give dimensions that hold all the ranks");
    }
    // As in ASTRA-sim, the ranks are the first GPUs of a larger topology.
    cluster.gpus.resize(static_cast<std::size_t>(logical_gpus));
    cluster.dimensions = source.dimensions;
    cluster.from_astra = cluster.from_astra || source.is_ns3;
  }
  require_gpus(cluster, request.ranks.count, "there are " + counted(request.ranks.count, "rank"),
               place);
  cluster.lowest_dimension_only = request.lowest_dimension_only && cluster.from_astra;
  return cluster;
}

std::vector<std::string> find_cluster_files(const std::string& spec) {
  Warnings ignored;
  ClusterSource source(ignored, false);
  source.add_spec(spec.empty() ? default_cluster : spec, "", "--cluster");
  return source.files;
}

Cluster load_cluster(const ClusterRequest& request, Warnings& warnings) {
  Cluster cluster = load_unpooled_cluster(request, warnings);
  finish_cluster(cluster, warnings);
  return cluster;
}

}  // namespace rankcast
