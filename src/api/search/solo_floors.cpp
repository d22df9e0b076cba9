#include "api/search/solo_floors.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "cluster/changes.h"
#include "cluster/router.h"
#include "engine/fast/solo_timer.h"

namespace rankcast::layouts {
namespace {

/// A timer keeps every schedule and route that it has seen, so it is dropped after this many.
constexpr std::size_t most_paths_of_timer = 500'000;

std::uint64_t hash_of_pairs(const Node& node) {
  std::uint64_t hash = 0;
  if (node.pair_sizes) {
    for (const Bytes bytes : node.pair_sizes->bytes) {
      hash = keyed_random(hash, bytes.count(), 1);
    }
  }
  return hash;
}

}  // namespace

class SoloFloors::Timer {
 public:
  explicit Timer(const Scenario& scenario)
      : scenario_(scenario),
        selector_(*scenario.cluster, scenario.selection, repeated_by_runs_),
        router_(*scenario.cluster),
        timer_(*scenario.cluster, {.rules = scenario.rules}) {}

  CollectiveFloor time(GroupId id, const Group& group, Rank member, const Node& node) {
    const std::vector<const Node*> nodes(group.members.size(), &node);
    const auto schedule = selector_.schedule({id, group, node, nodes});
    paths_ += schedule->paths.size();
    const std::span<const Time> ends = timer_.time(id, group, schedule).ends;
    if (ends.empty()) {
      return {};
    }
    const Time time = ends[static_cast<std::size_t>(std::ranges::find(group.members, member) -
                                                    group.members.begin())];
    const Rules& rules = scenario_.rules;
    const double slowdown = rules.overlap_slowdown +
                            (rules.multiprocessors == 0
                                 ? 0
                                 : static_cast<double>(schedule->blocks) / rules.multiprocessors);
    return CollectiveFloor::of(time, slowdown);
  }

  Way way(Rank from, Rank to) {
    const Cluster& cluster = *scenario_.cluster;
    Route route;
    router_.unicast(cluster.gpu_of(from), cluster.gpu_of(to), 0, route);
    Way way{route.latency};
    for (const LinkId link : route.links) {
      way.bandwidth = std::min(way.bandwidth, cluster.links[link.index()].bandwidth);
    }
    return way;
  }

  [[nodiscard]] bool is_full() const { return paths_ > most_paths_of_timer; }

 private:
  const Scenario& scenario_;
  Warnings repeated_by_runs_;
  collectives::Selector selector_;
  Router router_;
  SoloTimer timer_;
  std::size_t paths_ = 0;
};

SoloFloors::SoloFloors(const Scenario& scenario)
    : scenario_(scenario),
      has_times_alone_(scenario.rules.capabilities().replayable &&
                       !has_changing_link(*scenario.cluster)) {}

SoloFloors::~SoloFloors() = default;

template <typename Key, typename Value, typename Work>
Value SoloFloors::remembered(std::map<Key, Value>& known, const Key& key, const Work& work) {
  if (!has_times_alone_) {
    return {};
  }
  std::unique_lock lock(mutex_);
  if (const auto found = known.find(key); found != known.end()) {
    return found->second;
  }
  std::unique_ptr<Timer> timer;
  if (!idle_timers_.empty()) {
    timer = std::move(idle_timers_.back());
    idle_timers_.pop_back();
  }
  lock.unlock();
  timer = timer ? std::move(timer) : std::make_unique<Timer>(scenario_);
  const Value value = work(*timer);
  lock.lock();
  if (!timer->is_full()) {
    idle_timers_.push_back(std::move(timer));
  }
  return known[key] = value;
}

GroupId SoloFloors::id_of(const Group& group) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = ids_.try_emplace(group.members, groups_.size());
  if (is_new) {
    groups_.push_back(group);
  }
  return entry->second;
}

CollectiveFloor SoloFloors::of_collective(GroupId group, Rank member, const Node& node) {
  const CallKey key{group, member, node.collective, node.bytes.value_or(Bytes()),
                    hash_of_pairs(node)};
  return remembered(collectives_, key, [&](Timer& timer) {
    std::unique_lock lock(mutex_);
    const Group& members = groups_[group.index()];
    lock.unlock();
    return timer.time(group, members, member, node);
  });
}

Time SoloFloors::of_send(Rank from, Rank to, Bytes bytes, const plan::Path& path) {
  const Way way =
      remembered(ways_, std::pair(from, to), [&](Timer& timer) { return timer.way(from, to); });
  return path.extra_latency + way.latency +
         transfer_time(bytes, std::min(path.rate_limit, way.bandwidth));
}

}  // namespace rankcast::layouts
