#include "cluster/spray_limits.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cluster/adjacency.h"
#include "cluster/builder.h"

namespace rankcast {
namespace {

/// The cables between a leaf and a pool, in ascending order: each one's plane, first bandwidth
/// and history.
using Uplinks = std::vector<std::tuple<std::uint32_t, Rate, std::uint32_t>>;
/// Leaves with equal uplinks, to pools that are joined to each other, have equal limits.
using LeavesByUplinks = std::map<std::pair<std::uint32_t, Uplinks>, std::vector<PoolEnds>>;

class PairCapacity {
 public:
  PairCapacity(const Uplinks& up, const Uplinks& down, const Changes& changes)
      : up_(up), down_(down), changes_(changes) {
    std::vector<Link> cables;
    for (const Uplinks* side : {&up, &down}) {
      for (const auto& [plane, bandwidth, history] : *side) {
        cables.push_back({.history = history});
      }
    }
    first_bandwidth = at(Time(-1));
    for (const Time time : step_times(changes, cables)) {
      append_step(history, first_bandwidth, {time, at(time)});
    }
  }

  bool ever_binds = false;
  bool is_ever_zero = false;
  Rate first_bandwidth;
  LinkHistory history;

 private:
  Rate at(Time time) {
    std::map<std::uint32_t, std::pair<Rate, Rate>> by_plane;
    const auto rate_of = [&](Rate bandwidth, std::uint32_t steps) {
      return changes_.state_of({.bandwidth = bandwidth, .history = steps}, time).bandwidth;
    };
    for (const auto& [plane, bandwidth, steps] : up_) {
      by_plane[plane].first += rate_of(bandwidth, steps);
    }
    for (const auto& [plane, bandwidth, steps] : down_) {
      by_plane[plane].second += rate_of(bandwidth, steps);
    }
    Rate sent;
    Rate received;
    Rate passed;
    for (const auto& [plane, rates] : by_plane) {
      sent += rates.first;
      received += rates.second;
      passed += std::min(rates.first, rates.second);
    }
    const bool binds = passed < std::min(sent, received);
    ever_binds = ever_binds || binds;
    is_ever_zero = is_ever_zero || (binds && passed == Rate());
    // A leaf with no uplink left stops its traffic by itself.
    return passed == Rate() ? max_bandwidth : passed;
  }

  const Uplinks& up_;
  const Uplinks& down_;
  const Changes& changes_;
};

/// First the leaves that send into pools of switches, then those that receive from them.
std::pair<LeavesByUplinks, LeavesByUplinks> sort_leaves(const Cluster& cluster,
                                                        std::span<const Link> designed,
                                                        std::span<const std::uint32_t> classes) {
  std::vector<std::uint32_t> sizes(classes.size());
  for (const std::uint32_t number : classes) {
    ++sizes[number];
  }
  const auto class_of = [&](DeviceId device) { return DeviceId(classes[device.index()]); };
  const auto is_alone = [&](DeviceId device) { return sizes[class_of(device).index()] == 1; };
  const auto is_in_pool = [&](DeviceId device) {
    return !is_alone(device) && cluster.devices[device.index()].kind == DeviceKind::network_switch;
  };
  Cluster pools{.devices = std::vector<Device>(classes.size())};
  std::ranges::copy_if(designed, std::back_inserter(pools.links), [&](const Link& link) {
    return is_in_pool(link.from) && is_in_pool(link.to);
  });
  const std::vector<std::uint32_t> planes = connected_parts(pools);
  for (Link& link : pools.links) {
    link = {class_of(link.from), class_of(link.to)};
  }
  const std::vector<std::uint32_t> families = connected_parts(pools);

  std::map<PoolEnds, Uplinks> senders;
  std::map<PoolEnds, Uplinks> receivers;
  for (const Link& link : cluster.links) {
    const PoolEnds ends{class_of(link.from), class_of(link.to)};
    if (is_alone(link.from) && is_in_pool(link.to)) {
      senders[ends].emplace_back(planes[link.to.index()], link.bandwidth, link.history);
    } else if (is_in_pool(link.from) && is_alone(link.to)) {
      receivers[ends].emplace_back(planes[link.from.index()], link.bandwidth, link.history);
    }
  }
  const auto sorted = [&](std::map<PoolEnds, Uplinks>& leaves, DeviceId PoolEnds::* pool) {
    LeavesByUplinks by_uplinks;
    for (auto& [ends, uplinks] : leaves) {
      std::ranges::sort(uplinks);
      by_uplinks[{families[(ends.*pool).index()], std::move(uplinks)}].push_back(ends);
    }
    return by_uplinks;
  };
  return {sorted(senders, &PoolEnds::to), sorted(receivers, &PoolEnds::from)};
}

}  // namespace

std::optional<std::vector<SprayLimit>> find_spray_limits(const Cluster& cluster,
                                                         std::span<const Link> designed,
                                                         std::span<const std::uint32_t> classes,
                                                         Changes& changes) {
  const auto [senders, receivers] = sort_leaves(cluster, designed, classes);
  std::vector<SprayLimit> limits;
  for (const auto& [sending, ups] : senders) {
    for (const auto& [receiving, downs] : receivers) {
      if (sending.first != receiving.first) {
        continue;
      }
      const PairCapacity pair(sending.second, receiving.second, changes);
      if (!pair.ever_binds) {
        continue;
      }
      for (const PoolEnds up : ups) {
        for (const PoolEnds down : downs) {
          if (up.from != down.to && pair.is_ever_zero) {
            return std::nullopt;
          }
          if (up.from != down.to) {
            limits.push_back({up, down, pair.first_bandwidth, changes.add(pair.history)});
          }
        }
      }
    }
  }
  return limits;
}

void add_spray_limits(Cluster& cluster, std::span<const SprayLimit> limits) {
  if (limits.empty()) {
    return;
  }
  const Adjacency leaving(cluster, Adjacency::Side::leaving);
  const auto link_of = [&](PoolEnds ends) { return leaving.between(ends.from, ends.to)[0].link; };
  // The links join stand-ins of the leaves, so that no search for a path finds them.
  std::map<DeviceId, DeviceId> stand_ins;
  const auto stand_in = [&](DeviceId leaf) {
    DeviceId& device = stand_ins[leaf];
    if (!device.valid()) {
      device = add_switch(cluster, cluster.devices[leaf.index()].name + "/common-planes");
    }
    return device;
  };
  for (const SprayLimit& limit : limits) {
    cluster.spray_limits[{link_of(limit.up), link_of(limit.down)}] = LinkId(cluster.links.size());
    cluster.links.push_back({.from = stand_in(limit.up.from),
                             .to = stand_in(limit.down.to),
                             .bandwidth = limit.bandwidth,
                             .history = limit.history});
  }
}

}  // namespace rankcast
