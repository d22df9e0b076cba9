#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/formats/yaml/names.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

using Devices = std::vector<DeviceId>;
using DevicePairs = std::vector<std::pair<DeviceId, DeviceId>>;

/// The one entry of `keys` that the map has.
const Config& exactly_one_of(const Config& map, std::initializer_list<std::string_view> keys) {
  const auto present = [&](std::string_view key) { return map.find(key) != nullptr; };
  if (std::ranges::count_if(keys, present) != 1) {
    std::string choices;
    for (const std::string_view key : keys) {
      choices += (choices.empty() ? "" : ", ") + std::string(key);
    }
    refuse(map.place, "this entry of " + quote(map.key) + " must say in one way what it applies to",
           "give exactly one of " + choices);
  }
  if ((map.find("from") == nullptr) != (map.find("to") == nullptr)) {
    refuse(map.place, R"("from" and "to" go together)", "give both, or use between: [a, b]");
  }
  return map.at(*std::ranges::find_if(keys, present));
}

std::array<Devices, 2> select_two_sides(const Config& sides, const DeviceNames& names) {
  if (sides.shape != Config::Shape::list || sides.items().size() != 2) {
    refuse(sides.place, quote(sides.key) + " must have two sides",
           "write [a, b], where each side is a name or a list of names");
  }
  return {names.select(sides.items()[0]), names.select(sides.items()[1])};
}

DevicePairs all_pairs(const Devices& left, const Devices& right, bool directed,
                      const std::string& place) {
  check_cluster_size(0, static_cast<double>(left.size()) * static_cast<double>(right.size()),
                     place);
  DevicePairs pairs;
  for (const DeviceId a : left) {
    for (const DeviceId b : right) {
      if (a != b) {
        pairs.emplace_back(directed || a < b ? a : b, directed || a < b ? b : a);
      }
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

DevicePairs pairs_of_link(const Config& entry, const DeviceNames& names) {
  const Config& pattern =
      exactly_one_of(entry, {"between", "pairs", "full", "ring", "line", "from"});
  const std::string form = normalized_name(pattern.key);
  if (form == "from") {
    return all_pairs(names.select(pattern), names.select(entry.at("to")), true, entry.place);
  }
  if (form == "between") {
    const auto [left, right] = select_two_sides(pattern, names);
    return all_pairs(left, right, false, entry.place);
  }
  DevicePairs pairs;
  if (form == "pairs") {
    const auto [left, right] = select_two_sides(pattern, names);
    const std::size_t count = std::max(left.size(), right.size());
    for (std::size_t i = 0; i < count; ++i) {
      pairs.emplace_back(left[i * left.size() / count], right[i * right.size() / count]);
    }
    return pairs;
  }
  const Devices devices = names.select(pattern);
  if (form == "full") {
    return all_pairs(devices, devices, false, entry.place);
  }
  for (std::size_t i = 1; i < devices.size(); ++i) {
    pairs.emplace_back(devices[i - 1], devices[i]);
  }
  if (form == "ring" && devices.size() > 2) {
    pairs.emplace_back(devices.back(), devices.front());
  }
  return pairs;
}

std::vector<bool> as_flags(const Devices& devices, const Cluster& cluster) {
  std::vector<bool> flags(cluster.devices.size());
  for (const DeviceId device : devices) {
    flags[device.index()] = true;
  }
  return flags;
}

std::vector<Link*> links_of_kind(const Config& kind, Cluster& cluster) {
  constexpr std::array<std::string_view, 2> kinds{"node", "network"};
  const bool inside = choose(kind.text(), kinds, kind.place) == 0;
  const LinkFilter is_inside = links_inside_nodes(cluster);
  std::vector<Link*> links;
  for (Link& link : cluster.links) {
    if (is_inside(link) == inside) {
      links.push_back(&link);
    }
  }
  return links;
}

std::vector<Link*> links_to_override(const Config& entry, const Config& target,
                                     const DeviceNames& names, Cluster& cluster) {
  const std::string form = normalized_name(target.key);
  if (form == "links") {
    return links_of_kind(target, cluster);
  }
  const std::array<Devices, 2> sides =
      form == "between" ? select_two_sides(target, names)
      : form == "from"  ? std::array{names.select(target), names.select(entry.at("to"))}
                        : std::array{names.select(target), Devices()};
  const std::vector<bool> left = as_flags(sides[0], cluster);
  const std::vector<bool> right = as_flags(sides[1], cluster);
  const auto leads = [&](DeviceId a, DeviceId b) {
    return left[a.index()] && (form == "at" || right[b.index()]);
  };
  std::vector<Link*> links;
  for (Link& link : cluster.links) {
    if (leads(link.from, link.to) || (form != "from" && leads(link.to, link.from))) {
      links.push_back(&link);
    }
  }
  if (links.empty()) {
    refuse(entry.place, "no link matches this override",
           "name devices that a link joins directly; `rankcast cluster show --links` lists them");
  }
  return links;
}

void override_links(const Config& entry, const Config& target, const DeviceNames& names,
                    Cluster& cluster) {
  entry.allow_keys(
      {"between", "at", "from", "to", "links", "bandwidth", "latency", "scale", "down"});
  if (entry.entries().size() == (entry.find("to") == nullptr ? 1 : 2)) {
    refuse(entry.place, "this override changes nothing", "add bandwidth, latency, scale or down");
  }
  const Config* scale = entry.find("scale");
  const Config* down = entry.find("down");
  for (Link* link : links_to_override(entry, target, names, cluster)) {
    Cable cable = read_cable(entry, {link->bandwidth, link->latency});
    if (scale != nullptr) {
      cable.bandwidth =
          Rate(std::llround(static_cast<double>(cable.bandwidth.count()) * scale->number(0, 1000)));
      check_cable(cable, scale->place);
    }
    link->bandwidth = cable.bandwidth;
    link->latency = cable.latency;
    if (down != nullptr && down->boolean()) {
      link->cables = 0;
      cluster.grid.clear();
    }
  }
  std::erase_if(cluster.links, [](const Link& link) { return link.cables == 0; });
}

}  // namespace

void read_links(const Config& list, Cluster& cluster) {
  const DeviceNames names(cluster, list.place);
  for (const Config& entry : list.items()) {
    entry.allow_keys({"between", "pairs", "full", "ring", "line", "from", "to", "bandwidth",
                      "efficiency", "latency", "count"});
    const DevicePairs pairs = pairs_of_link(entry, names);
    const Cable cable = read_cable(entry, {entry.at("bandwidth").rate(), Time()});
    std::uint32_t count = 1;
    read_count(entry, "count", 1024, count);
    const auto add = entry.find("from") != nullptr ? add_link : connect;
    for (const auto& [a, b] : pairs) {
      if (a == b) {
        refuse(entry.place, "a link joins " + quote(cluster.devices[a.index()].name) + " to itself",
               "name two different devices");
      }
      for (std::uint32_t copy = 0; copy < count; ++copy) {
        add(cluster, a, b, cable);
      }
    }
    cluster.grid.clear();
  }
}

void read_overrides(const Config& list, Cluster& cluster) {
  const DeviceNames names(cluster, list.place);
  for (const Config& entry : one_or_many(list)) {
    entry.allow_keys({"between", "at", "from", "to", "bandwidth", "latency", "scale", "down",
                      "links", "ranks", "speed"});
    const Config& target = exactly_one_of(entry, {"between", "at", "from", "links", "ranks"});
    if (normalized_name(target.key) != "ranks") {
      override_links(entry, target, names, cluster);
      continue;
    }
    entry.allow_keys({"ranks", "speed"});
    const double speed = entry.at("speed").number(0.001, 1000);
    for (const std::uint32_t rank : select_gpus(target, names, cluster)) {
      cluster.gpus[rank].speed = speed;
    }
  }
}

}  // namespace rankcast
