#include "cluster/formats/yaml/fields.h"

#include <array>
#include <cmath>

#include "base/choice.h"

namespace rankcast {
namespace {

constexpr std::uint32_t most_ports = 1U << 16;

void read_switch_flag(const Config& map, std::string_view key, bool& value) {
  if (const Config* entry = map.find(key)) {
    value = entry->boolean();
  }
}

}  // namespace

void read_count(const Config& map, std::string_view key, std::uint32_t most, std::uint32_t& value) {
  if (const Config* entry = map.find(key)) {
    value = static_cast<std::uint32_t>(entry->integer(1, most));
  }
}

Cable read_cable(const Config& map, Cable otherwise, const std::string& prefix) {
  Cable cable = otherwise;
  if (const Config* bandwidth = map.find(prefix + "bandwidth")) {
    cable.bandwidth = bandwidth->rate();
  }
  if (const Config* efficiency = map.find(prefix + "efficiency")) {
    cable.bandwidth = Rate(
        std::llround(static_cast<double>(cable.bandwidth.count()) * efficiency->number(0.001, 1)));
  }
  if (const Config* latency = map.find(prefix + "latency")) {
    cable.latency = latency->time();
  }
  check_cable(cable, map.place);
  return cable;
}

void read_fat_tree(const Config& map, FatTree& tree) {
  tree.cable = read_cable(map, tree.cable);
  read_count(map, "leaf", most_ports, tree.ports_per_leaf);
  read_count(map, "pod", most_ports, tree.leaves_per_pod);
  read_switch_flag(map, "rails", tree.rails);
  read_switch_flag(map, "reduces", tree.reduces);
  if (const Config* entry = map.find("oversubscription")) {
    Config ratio = *entry;
    if (ratio.text().ends_with(":1")) {
      ratio.scalar.resize(ratio.scalar.size() - 2);
    }
    tree.oversubscription = ratio.number(0.25, 1024);
  }
}

Sites read_sites(const Config& description) {
  Sites sites{.link = {gigabytes_per_second(400), microseconds(500)}};
  const Config* section = description.find("sites");
  if (section == nullptr) {
    return sites;
  }
  section->allow_keys({"count", "bandwidth", "latency", "window", "placement"});
  sites.count = static_cast<std::uint32_t>(section->at("count").integer(1, max_sites));
  sites.link = read_cable(*section, sites.link);
  if (const Config* window = section->find("window")) {
    sites.window = window->size();
    if (sites.window < kibibytes(1) || sites.window > gibibytes(1024)) {
      refuse(window->place, "a window of " + quote(window->text()) + " is out of range",
             "give a size from 1 KiB to 1 TiB");
    }
  }
  constexpr std::array<std::string_view, 2> placements{"least-traffic", "in-order"};
  const Config* placement = section->find("placement");
  sites.places_groups = placement != nullptr
                            ? choose(placement->text(), placements, placement->place) == 0
                            : description.find("placement") == nullptr;
  return sites;
}

void read_dragonfly(const Config& map, Dragonfly& dragonfly) {
  dragonfly.cable = read_cable(map, dragonfly.cable);
  dragonfly.global_cable = read_cable(map, dragonfly.cable, "global_");
  read_count(map, "router", most_ports, dragonfly.ports_per_router);
  read_count(map, "group", most_ports, dragonfly.routers_per_group);
  read_count(map, "global_links", most_ports, dragonfly.global_links);
  read_switch_flag(map, "reduces", dragonfly.reduces);
}

}  // namespace rankcast
