#include <algorithm>
#include <array>

#include "base/choice.h"
#include "base/io/config.h"
#include "base/text.h"
#include "plan/formats/taccl/taccl.h"

namespace rankcast::taccl {
namespace {

using synthesis::Preference;

std::vector<std::uint32_t> read_local_gpus(const Config& list, std::uint32_t gpus) {
  std::vector<std::uint32_t> members;
  for (const Config& gpu : list.items()) {
    members.push_back(gpu.integer(0, gpus - 1));
  }
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return members;
}

std::uint32_t gpu_in_key(const Config& entry, std::uint32_t gpus) {
  return Config{Config::Shape::scalar, entry.place, "a sender", entry.key}.integer(0, gpus - 1);
}

void read_intranode(const Config& section, std::uint32_t gpus, SketchFile& file) {
  section.allow_keys({"strategy", "switches", "switch_hyperedge_strategy"});
  constexpr std::array<std::string_view, 4> names{"none", "minmax", "maxmin", "switch"};
  constexpr std::array preferences{Preference::none, Preference::lower_busiest_local_link,
                                   Preference::raise_idlest_local_link, Preference::none};
  const std::size_t strategy =
      choose(section.at("strategy").text(), names, section.at("strategy").place);
  file.sketch.preference = preferences[strategy];
  if (names[strategy] != "switch") {
    return;
  }
  for (const Config& list : section.at("switches").items()) {
    std::vector<std::uint32_t> members = read_local_gpus(list, gpus);
    for (const auto& other : file.switches) {
      if (other != members && std::ranges::find_first_of(other, members) != other.end()) {
        refuse(list.place, "two switches share some of their GPUs",
               "make them disjoint or identical");
      }
    }
    file.switches.push_back(std::move(members));
  }
  const Config* aims = section.find("switch_hyperedge_strategy");
  if (aims != nullptr && !one_or_many(*aims).empty()) {
    constexpr std::array<std::string_view, 3> aim_names{"uc-min", "uc-max", "free"};
    constexpr std::array aim_values{Preference::few_connections, Preference::many_connections,
                                    Preference::none};
    file.sketch.preference =
        aim_values[choose(one_or_many(*aims).front().text(), aim_names, aims->place)];
  }
}

void read_internode(const Config& section, std::uint32_t gpus, synthesis::Sketch& sketch) {
  section.allow_keys({"strategy", "internode_conn", "gpus_to_sender_rev_map", "enforce_ordering"});
  constexpr std::array<std::string_view, 1> strategies{"relay"};
  static_cast<void>(
      choose(section.at("strategy").text(), strategies, section.at("strategy").place));
  const Config& connections = section.at("internode_conn");
  if (connections.shape == Config::Shape::map) {
    for (const Config& entry : connections.entries()) {
      for (const std::uint32_t receiver : read_local_gpus(entry, gpus)) {
        sketch.between_nodes.emplace(gpu_in_key(entry, gpus), receiver);
      }
    }
  } else {
    constexpr std::array<std::string_view, 2> names{"direct-map", "fully-connected"};
    const bool all = choose(connections.text(), names, connections.place) == 1;
    for (std::uint32_t pair = 0; pair < gpus * gpus; ++pair) {
      if (all || pair / gpus == pair % gpus) {
        sketch.between_nodes.emplace(pair / gpus, pair % gpus);
      }
    }
  }
  if (const Config* gateways = section.find("gpus_to_sender_rev_map")) {
    sketch.gateways.resize(gpus);
    for (const Config& entry : gateways->entries()) {
      for (const std::uint32_t gpu : read_local_gpus(entry, gpus)) {
        sketch.gateways[gpu].push_back(gpu_in_key(entry, gpus));
      }
    }
  }
  if (const Config* ordering = section.find("enforce_ordering")) {
    sketch.own_chunks_first = ordering->boolean();
  }
}

std::uint32_t nodes_of_sketch(const Config& document) {
  document.allow_keys(
      {"nnodes", "intranode_sketch", "internode_sketch", "symmetry_offsets", "hyperparameters"});
  return document.at("nnodes").integer(1, synthesis::most_sketch_ranks);
}

}  // namespace

std::uint32_t read_sketch_nodes(const std::string& path) {
  return nodes_of_sketch(read_json(path));
}

SketchFile read_sketch(const std::string& path, std::uint32_t gpus_per_node) {
  const Config document = read_json(path);
  SketchFile file{{.source = path, .nodes = nodes_of_sketch(document)}};
  read_intranode(document.at("intranode_sketch"), gpus_per_node, file);
  if (file.sketch.nodes > 1) {
    read_internode(document.at("internode_sketch"), gpus_per_node, file.sketch);
  }
  if (const Config* symmetries = document.find("symmetry_offsets")) {
    for (const Config& pair : symmetries->items()) {
      if (pair.items().size() != 2) {
        refuse(pair.place, "a symmetry is not a pair", "write [offset, group], as in [8, 16]");
      }
      file.sketch.symmetries.push_back(
          {static_cast<std::uint32_t>(pair.items()[0].integer(0, max_gpus)),
           static_cast<std::uint32_t>(pair.items()[1].integer(1, max_gpus))});
    }
  }
  if (const Config* parameters = document.find("hyperparameters")) {
    parameters->allow_keys({"input_chunkup"});
    file.sketch.chunks = parameters->at("input_chunkup").integer(1, 4096);
  }
  return file;
}

}  // namespace rankcast::taccl
