#include "cluster/formats/yaml/names.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cluster/builder.h"

namespace rankcast {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t longest_name = 200;

/// Appends `done` followed by each spelling of `rest`.
void expand_name(const std::string& done, std::string_view rest, const Config& pattern,
                 std::vector<std::string>& names) {
  if (names.size() >= max_gpus) {
    refuse(pattern.place, quote(pattern.text()) + " stands for too many names",
           "use at most " + counted(max_gpus, "name"));
  }
  const std::size_t start = std::min(rest.find_first_of(digits), rest.size());
  const std::size_t dash = std::min(rest.find_first_not_of(digits, start), rest.size());
  if (dash == rest.size()) {
    names.push_back(done + std::string(rest));
    return;
  }
  const std::size_t end = std::min(rest.find_first_not_of(digits, dash + 1), rest.size());
  if (rest[dash] != '-' || end == dash + 1) {
    expand_name(done + std::string(rest.substr(0, dash)), rest.substr(dash), pattern, names);
    return;
  }
  const auto first = to_integer(rest.substr(start, dash - start));
  const auto last = to_integer(rest.substr(dash + 1, end - dash - 1));
  if (!first || !last || *first > *last || *last > max_devices) {
    refuse(pattern.place, quote(rest.substr(start, end - start)) + " is not a range",
           "write the lower number first, as in gpu0-7");
  }
  for (std::int64_t number = *first; number <= *last; ++number) {
    expand_name(done + std::string(rest.substr(0, start)) + std::to_string(number),
                rest.substr(end), pattern, names);
  }
}

}  // namespace

std::vector<std::string> expand_names(const Config& patterns) {
  std::vector<std::string> names;
  for (const Config& pattern : one_or_many(patterns)) {
    const std::string_view text = trim(pattern.text());
    if (text.empty() || text.size() > longest_name) {
      refuse(pattern.place, quote(text) + " is not a name", "write 1 to 200 characters");
    }
    expand_name("", text, pattern, names);
  }
  return names;
}

DeviceNames::DeviceNames(const Cluster& cluster, const std::string& place) : cluster_(cluster) {
  for (std::size_t i = 0; i < cluster.devices.size(); ++i) {
    sorted_.emplace_back(i);
  }
  const auto name = [this](DeviceId device) { return name_of(device); };
  std::ranges::stable_sort(sorted_, {}, name);
  if (const auto twice = std::ranges::adjacent_find(sorted_, {}, name); twice != sorted_.end()) {
    refuse(place, "two devices are called " + quote(name_of(*twice)), "rename one of them");
  }
}

std::vector<DeviceId> DeviceNames::select(const Config& patterns) const {
  std::vector<DeviceId> selected;
  for (const std::string& pattern : expand_names(patterns)) {
    const std::size_t before = selected.size();
    const std::string_view prefix = std::string_view(pattern).substr(0, pattern.find('*'));
    auto at = std::ranges::lower_bound(sorted_, prefix, {}, [&](DeviceId d) { return name_of(d); });
    if (at != sorted_.end() && name_of(*at) == pattern) {
      selected.push_back(*at);
      continue;
    }
    for (; prefix != pattern && at != sorted_.end() && name_of(*at).starts_with(prefix); ++at) {
      if (fnmatch(pattern.c_str(), cluster_.devices[at->index()].name.c_str(), FNM_PATHNAME) == 0) {
        selected.push_back(*at);
      }
    }
    if (selected.size() == before) {
      refuse_unknown(pattern, patterns.place);
    }
    std::sort(selected.begin() + static_cast<std::ptrdiff_t>(before), selected.end());
    check_cluster_size(0, static_cast<double>(selected.size()), patterns.place);
  }
  if (selected.empty()) {
    refuse(patterns.place, quote(patterns.key) + " names no device", "list at least one");
  }
  return selected;
}

void DeviceNames::refuse_unknown(const std::string& name, const std::string& place) const {
  // The last of each family of names shows both their form and how far their numbers go.
  constexpr std::size_t most_families = 8;
  std::vector<std::string> families;
  std::string examples;
  for (auto device = cluster_.devices.rbegin();
       device != cluster_.devices.rend() && families.size() < most_families; ++device) {
    std::string family = device->name;
    std::erase_if(family, [](char letter) { return digits.find(letter) != std::string::npos; });
    if (std::ranges::find(families, family) == families.end()) {
      examples.insert(0, quote(device->name) + (families.empty() ? "" : ", "));
      families.push_back(family);
    }
  }
  refuse(place, "no device is called " + quote(name),
         families.empty() ? "declare it under gpus, nics or switches"
                          : "use a declared name; they run up to " + examples);
}

std::vector<std::uint32_t> select_gpus(const Config& patterns, const DeviceNames& names,
                                       const Cluster& cluster) {
  std::vector<Rank> rank_of(cluster.devices.size());
  for (std::size_t rank = 0; rank < cluster.gpus.size(); ++rank) {
    rank_of[cluster.gpus[rank].device.index()] = Rank(rank);
  }
  std::vector<std::uint32_t> selected;
  for (const Config& pattern : one_or_many(patterns)) {
    if (trim(pattern.text()).find_first_not_of("0123456789-") == std::string_view::npos) {
      Config number = pattern;
      for (std::string& text : expand_names(pattern)) {
        number.scalar = std::move(text);
        selected.push_back(number.integer(0, std::ssize(cluster.gpus) - 1));
      }
    } else {
      for (const DeviceId device : names.select(pattern)) {
        if (!rank_of[device.index()].valid()) {
          refuse(pattern.place, quote(cluster.devices[device.index()].name) + " is not a GPU",
                 "name GPUs only");
        }
        selected.push_back(rank_of[device.index()].index());
      }
    }
    check_cluster_size(static_cast<double>(selected.size()), 0, pattern.place);
  }
  return selected;
}

}  // namespace rankcast
