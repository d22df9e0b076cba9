#include "results/report/heat_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::report {
namespace {

constexpr std::size_t most_heat_rows = 32;
constexpr std::size_t most_link_classes = 12;

std::string_view device_word(DeviceKind kind) {
  return kind == DeviceKind::gpu ? "GPU" : kind == DeviceKind::nic ? "NIC" : "switch";
}

/// Links that join the same kinds of device at the same bandwidth, the busiest first. A cluster
/// with many bandwidths is classed by devices alone.
std::map<std::string, std::vector<LinkId>> classes_of(const Cluster& cluster,
                                                      const std::vector<LinkId>& links,
                                                      bool by_bandwidth = true) {
  std::map<std::tuple<DeviceKind, DeviceKind, Rate>, std::vector<LinkId>*> known;
  std::map<std::string, std::vector<LinkId>> classes;
  for (const LinkId id : links) {
    const Link& link = cluster.links[id.index()];
    const DeviceKind from = cluster.devices[link.from.index()].kind;
    const DeviceKind to = cluster.devices[link.to.index()].kind;
    std::vector<LinkId>*& members = known[{from, to, link.bandwidth}];
    if (members == nullptr) {
      members = &classes[fmt::format("{} -> {}{}", device_word(from), device_word(to),
                                     by_bandwidth ? ", " + format_rate(link.bandwidth) : "")];
    }
    members->push_back(id);
  }
  return classes.size() > most_link_classes ? classes_of(cluster, links, false) : classes;
}

/// The mean of the links, in tenths of a percent, as pairs of a value and how often it repeats.
void write_heat_row(JsonWriter& json, const std::string& name, std::span<const LinkId> links,
                    bool is_class, const LinkHeat& heat, Time finish) {
  const std::int64_t width = heat.bin_width().count();
  std::vector<double> sums(divide_rounding_up(finish.count(), width));
  // Twin links have the same row, and are equally busy, so they mostly follow one another.
  for (std::size_t first = 0, end = 0; first < links.size(); first = end) {
    const std::span<const float> row = heat.of(links[first]);
    while (end < links.size() && heat.of(links[end]).data() == row.data()) {
      ++end;
    }
    for (std::size_t bin = 0; bin < std::min(sums.size(), row.size()); ++bin) {
      sums[bin] += static_cast<double>(end - first) * row[bin];
    }
  }
  if (finish.count() % width != 0) {
    sums.back() *= static_cast<double>(width) / static_cast<double>(finish.count() % width);
  }
  const auto level = [&](std::size_t bin) {
    return std::lround(1000 * sums[bin] / static_cast<double>(links.size()));
  };
  json.begin_object().key("name").text(name);
  json.key("links").integer(is_class ? std::ssize(links) : 0).key("runs").begin_array();
  for (std::size_t first = 0, end = 0; first < sums.size(); first = end) {
    while (end < sums.size() && level(end) == level(first)) {
      ++end;
    }
    json.integer(level(first)).unsigned_integer(end - first);
  }
  json.end_array().end_object();
}

}  // namespace

void write_heat_rows(JsonWriter& json, const RunView& run, const LinkHeat& heat, Time finish,
                     std::vector<std::string>& notes) {
  const std::vector<LinkId> used = heat.used_links();
  const auto classes = classes_of(run.cluster, used);
  const std::size_t per_class = used.size() <= most_heat_rows
                                    ? used.size()
                                    : std::max<std::size_t>(most_heat_rows / classes.size(), 1);
  json.begin_object().key("bin_ps").integer(heat.bin_width().count()).key("rows").begin_array();
  for (const auto& [name, links] : classes) {
    write_heat_row(json, name, links, true, heat, finish);
    std::vector<LinkId> shown = links;
    shown.resize(std::min(per_class, links.size()));
    std::ranges::sort(shown);
    for (const LinkId& link : shown) {
      write_heat_row(json, run.link_name(link), {&link, 1}, false, heat, finish);
    }
  }
  json.end_array().end_object();
  if (per_class < used.size()) {
    notes.push_back(fmt::format(
        "For each class of link, the heat map shows the mean and the {} busiest, out of {} in use.",
        per_class, counted(std::ssize(used), heat.sampled() ? "sampled link" : "link")));
  }
}

}  // namespace rankcast::report
