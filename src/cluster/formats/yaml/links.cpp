#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/formats/yaml/link_forms.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

using Devices = std::vector<DeviceId>;
using DevicePairs = std::vector<std::pair<DeviceId, DeviceId>>;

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

}  // namespace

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

}  // namespace rankcast
