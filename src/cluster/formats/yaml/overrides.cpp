#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/changes.h"
#include "cluster/formats/yaml/fields.h"
#include "cluster/formats/yaml/link_forms.h"
#include "cluster/formats/yaml/sections.h"

namespace rankcast {
namespace {

std::vector<bool> as_flags(const std::vector<DeviceId>& devices, const Cluster& cluster) {
  std::vector<bool> flags(cluster.devices.size());
  for (const DeviceId device : devices) {
    flags[device.index()] = true;
  }
  return flags;
}

Time read_instant(const Config& value) {
  // Leaves room to add a delay and a transfer.
  constexpr Time latest = time_limit / 4;
  if (value.time() > latest) {
    refuse(value.place, value.key + " is " + quote(value.text()), "give a time of at most 6 days");
  }
  return value.time();
}

/// Applies the overrides without a time to the cluster, and turns the others into histories.
class Overrider {
 public:
  Overrider(Cluster& cluster, const std::string& place)
      : cluster_(cluster), names_(cluster, place), is_down_(cluster.links.size()) {}

  void apply(std::span<const Config> entries, Time reroute_delay) {
    std::vector<std::pair<Time, const Config*>> timed;
    for (const Config& entry : entries) {
      entry.allow_keys({"between", "at", "from", "to", "bandwidth", "latency", "scale", "down",
                        "links", "ranks", "speed", "time"});
      if (const Config* time = entry.find("time")) {
        timed.emplace_back(read_instant(*time), &entry);
      } else {
        apply_entry(entry, std::nullopt);
      }
    }
    std::ranges::stable_sort(timed, {}, [](const auto& entry) { return entry.first; });
    for (const auto& [time, entry] : timed) {
      apply_entry(*entry, time);
    }
    if (!timed.empty()) {
      record_changes(reroute_delay);
    }
    remove_failed_links();
  }

 private:
  /// A link that some override with a time names.
  struct TimedLink {
    Rate bandwidth;  ///< That it has, or will have when it returns.
    bool is_down = false;
    LinkHistory history;
  };

  void apply_entry(const Config& entry, std::optional<Time> time) {
    const Config& target = exactly_one_of(entry, {"between", "at", "from", "links", "ranks"});
    if (normalized_name(target.key) == "ranks") {
      change_speeds(entry, target, time);
      return;
    }
    entry.allow_keys(
        {"between", "at", "from", "to", "links", "bandwidth", "latency", "scale", "down", "time"});
    if (std::ranges::none_of(std::array{"bandwidth", "latency", "scale", "down"},
                             [&](const char* key) { return entry.find(key) != nullptr; })) {
      refuse(entry.place, "this override changes nothing", "add bandwidth, latency, scale or down");
    }
    if (const Config* latency = entry.find("latency"); latency != nullptr && time) {
      refuse(latency->place, "a link's latency cannot change during a run",
             "give the latency in an override without a time");
    }
    for (const std::uint32_t link : links_named(entry, target)) {
      time ? change_link_at(*time, entry, link) : change_link(entry, link);
    }
  }

  void change_speeds(const Config& entry, const Config& target, std::optional<Time> time) {
    entry.allow_keys({"ranks", "speed", "time"});
    const double speed = entry.at("speed").number(0.001, 1000);
    for (const std::uint32_t gpu : select_gpus(target, names_, cluster_)) {
      if (time) {
        speeds_[GpuId(gpu)].push_back({*time, speed / cluster_.gpus[gpu].speed});
      } else {
        cluster_.gpus[gpu].speed = speed;
      }
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> links_named(const Config& entry,
                                                       const Config& target) const {
    const LinkFilter matches = filter_for(entry, target);
    std::vector<std::uint32_t> links;
    for (std::uint32_t link = 0; link < cluster_.links.size(); ++link) {
      if (matches(cluster_.links[link])) {
        links.push_back(link);
      }
    }
    if (links.empty() && normalized_name(target.key) != "links") {
      refuse(entry.place, "no link matches this override",
             "name devices that a link joins directly; `rankcast cluster show --links` lists them");
    }
    return links;
  }

  [[nodiscard]] LinkFilter filter_for(const Config& entry, const Config& target) const {
    const std::string form = normalized_name(target.key);
    if (form == "links") {
      constexpr std::array<std::string_view, 2> kinds{"node", "network"};
      return [inside = choose(target.text(), kinds, target.place) == 0,
              is_inside = links_inside_nodes(cluster_)](const Link& link) {
        return is_inside(link) == inside;
      };
    }
    const std::array<std::vector<DeviceId>, 2> sides =
        form == "between" ? select_two_sides(target, names_)
        : form == "from"  ? std::array{names_.select(target), names_.select(entry.at("to"))}
                          : std::array{names_.select(target), std::vector<DeviceId>()};
    return [left = as_flags(sides[0], cluster_), right = as_flags(sides[1], cluster_),
            to_any = form == "at", both_ways = form != "from"](const Link& link) {
      const auto leads = [&](DeviceId a, DeviceId b) {
        return left[a.index()] && (to_any || right[b.index()]);
      };
      return leads(link.from, link.to) || (both_ways && leads(link.to, link.from));
    };
  }

  static Cable cable_after(const Config& entry, const Link& link) {
    Cable cable = read_cable(entry, {link.bandwidth, link.latency});
    if (const Config* scale = entry.find("scale")) {
      const double factor = scale->number(0, 1000);
      if (factor == 0) {
        refuse(scale->place, "a scale of 0 leaves the link no bandwidth", "write down: true");
      }
      cable.bandwidth = Rate(std::llround(static_cast<double>(cable.bandwidth.count()) * factor));
      check_cable(cable, scale->place);
    }
    return cable;
  }

  void change_link(const Config& entry, std::uint32_t id) {
    Link& link = cluster_.links[id];
    const Cable cable = cable_after(entry, link);
    link.bandwidth = cable.bandwidth;
    link.latency = cable.latency;
    if (const Config* down = entry.find("down")) {
      is_down_[id] = down->boolean();
    }
  }

  void change_link_at(Time time, const Config& entry, std::uint32_t id) {
    const Link& link = cluster_.links[id];
    const auto [place, is_new] = timed_.try_emplace(id, TimedLink{link.bandwidth, is_down_[id]});
    TimedLink& state = place->second;
    if (is_new && state.is_down) {
      append_step(state.history, link.bandwidth, {Time(), Rate()});
      is_down_[id] = false;
    }
    if (const Config* scale = entry.find("scale");
        scale != nullptr && scale->number(0, 1000) == 0) {
      state.bandwidth = Rate();
    } else if (scale != nullptr || entry.find("bandwidth") != nullptr) {
      state.bandwidth = cable_after(entry, link).bandwidth;
    }
    if (const Config* down = entry.find("down")) {
      state.is_down = down->boolean();
      state.bandwidth = state.bandwidth == Rate() ? link.bandwidth : state.bandwidth;
    }
    append_step(state.history, link.bandwidth, {time, state.is_down ? Rate() : state.bandwidth});
  }

  void record_changes(Time reroute_delay) {
    Changes changes;
    for (const auto& [id, state] : timed_) {
      Link& link = cluster_.links[id];
      link.history = changes.add(with_withdrawals(state.history, link.bandwidth, reroute_delay));
    }
    std::map<SpeedHistory, std::shared_ptr<const SpeedHistory>> distinct;
    for (const auto& [gpu, history] : speeds_) {
      std::shared_ptr<const SpeedHistory>& shared = distinct[history];
      if (!shared) {
        shared = std::make_shared<const SpeedHistory>(history);
      }
      changes.speeds[gpu] = shared;
    }
    cluster_.changes = std::make_shared<const Changes>(std::move(changes));
  }

  void remove_failed_links() {
    std::size_t id = 0;
    if (std::erase_if(cluster_.links, [&](const Link&) -> bool { return is_down_[id++]; }) > 0) {
      cluster_.grid.clear();
    }
  }

  Cluster& cluster_;
  DeviceNames names_;
  std::vector<bool> is_down_;  ///< By link, for the whole run.
  std::map<std::uint32_t, TimedLink> timed_;
  std::map<GpuId, SpeedHistory> speeds_;
};

}  // namespace

void read_overrides(const Config& list, const Config* reroute_delay, Cluster& cluster) {
  cluster.designed_links = cluster.links;
  Overrider(cluster, list.place)
      .apply(one_or_many(list), reroute_delay != nullptr ? read_instant(*reroute_delay) : Time());
}

}  // namespace rankcast
