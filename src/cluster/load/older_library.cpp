#include "cluster/load/older_library.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/choice.h"
#include "cluster/formats/yaml/cluster_yaml.h"
#include "cluster/library_model.h"
#include "cluster/load/presets.h"

namespace rankcast {
namespace {

/// By LibraryTuning.
constexpr std::array<std::string_view, 5> preset_of_tuning{"dgx-1", "dgx-a100", "dgx-h100",
                                                           "dgx-b200", "mi300x"};

bool is_one_of(const std::string& key, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, normalized_name(key), normalized_name) > 0;
}

bool is_retired(const std::string& section, const std::string& key) {
  if (section.empty()) {
    return is_one_of(key, {"relay_latency", "relay_efficiency", "tree_efficiency"});
  }
  return (is_one_of(key, {"network_efficiency"}) && !is_one_of(section, {"p2p"})) ||
         (is_one_of(key, {"node_efficiency"}) && !is_one_of(section, {"nvls"})) ||
         (is_one_of(key, {"node_hop", "network_hop"}) && is_one_of(section, {"nvls", "p2p"}));
}

/// Returns the names of what it removed.
std::vector<std::string> remove_retired(Config& map, const std::string& section) {
  std::vector<std::string> names;
  std::erase_if(map.children, [&](const Config& entry) {
    const bool goes = is_retired(section, entry.key);
    if (goes) {
      names.push_back(section.empty() ? entry.key : section + "." + entry.key);
    }
    return goes;
  });
  for (Config& child : map.children) {
    std::ranges::copy(remove_retired(child, child.key), std::back_inserter(names));
  }
  return names;
}

/// The figures of blocks and of the proxy that the preset of the same generation has.
Config block_figures_for(const Config& tuning) {
  const Preset* preset =
      find_preset(preset_of_tuning.at(choose(tuning.text(), library_tuning_names, tuning.place)));
  Config library = parse_yaml(preset->yaml, "preset " + std::string(preset->name)).at("library");
  std::erase_if(library.children,
                [](const Config& entry) { return is_one_of(entry.key, {"protocols"}); });
  for (Config& section : library.children) {
    std::erase_if(section.children, [](const Config& entry) {
      return is_one_of(entry.key, {"startup", "node_hop", "network_hop", "node_efficiency"});
    });
  }
  return library;
}

/// A step of a ring passes two channels' slices through the proxy. It took the relay's latency, and
/// about 2 us for its hop and its bytes.
Config proxy_for(const Config& relay_latency) {
  return parse_yaml(fmt::format("ll128: {{proxy: {:.2f} us}}",
                                to_microseconds(relay_latency.time() + microseconds(2)) / 2),
                    relay_latency.place);
}

}  // namespace

void migrate_library(Config& description, bool has_base_library, Warnings& warnings) {
  const auto library = std::ranges::find_if(
      description.children, [](const Config& entry) { return is_one_of(entry.key, {"library"}); });
  if (library == description.children.end() || library->shape != Config::Shape::map) {
    return;
  }
  Config kept = *library;
  const std::vector<std::string> retired = remove_retired(kept, "");
  if (retired.empty()) {
    return;
  }
  Config migrated = has_base_library ? Config{.shape = Config::Shape::map}
                                     : block_figures_for(library->at("tuning"));
  if (const Config* relay_latency = library->find("relay_latency")) {
    merge_cluster_descriptions(migrated, proxy_for(*relay_latency));
  }
  merge_cluster_descriptions(migrated, kept);
  library->children = std::move(migrated.children);
  warnings.add(fmt::format(
      "{}: the costs of thread blocks and of the proxy now stand for {}; for the best fit, run "
      "`rankcast calibrate` again",
      library->place, fmt::join(retired, ", ")));
}

}  // namespace rankcast
