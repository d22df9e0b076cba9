#include "plan/builtin/site_windows.h"

#include <algorithm>

#include "cluster/sites.h"
#include "plan/outline.h"

namespace rankcast::collectives {
namespace {

/// A lane stands for all its instances, each of which has connections of its own.
std::int64_t instances_of(const plan::Schedule& schedule) {
  std::vector<std::int64_t> lanes(schedule.members);
  for (const plan::LaneOps& lane : schedule.lanes) {
    ++lanes[lane.member];
  }
  return std::max<std::int64_t>(
      1, schedule.blocks / std::max<std::int64_t>(1, std::ranges::max(lanes)));
}

}  // namespace

Rate SiteWindows::limit_between(Rank from, Rank to, std::int64_t connections) {
  const GpuId near = cluster_.gpu_of(from);
  const GpuId far = cluster_.gpu_of(to);
  const std::pair sites(site_of(cluster_, near), site_of(cluster_, far));
  if (sites.first == sites.second) {
    return Rate::max();
  }
  const auto [round_trip, is_new] = round_trips_.try_emplace(sites);
  if (is_new) {
    Route route;
    router_.unicast(near, far, 0, route);
    round_trip->second = 2 * latency_between_sites(cluster_, route.links);
  }
  if (round_trip->second == Time()) {
    return Rate::max();
  }
  const Work rate = work_of(cluster_.sites->window) * connections / round_trip->second.count();
  return rate < max_bandwidth.count()
             ? Rate(std::max<std::int64_t>(1, static_cast<std::int64_t>(rate)))
             : Rate::max();
}

SiteWindows::SharedSchedule SiteWindows::limited(const SharedSchedule& schedule,
                                                 const Group& group) {
  plan::Schedule copy = *plan::in_full(schedule);
  const std::int64_t connections = instances_of(copy);
  bool binds = false;
  for (plan::Path& path : copy.paths) {
    if (path.kind == plan::PathKind::unicast) {
      const Rate limit =
          limit_between(group.members[path.from], group.members[path.to], connections);
      binds = binds || limit < path.rate_limit;
      path.rate_limit = std::min(path.rate_limit, limit);
    }
  }
  return binds ? std::make_shared<const plan::Schedule>(std::move(copy)) : schedule;
}

SiteWindows::SharedSchedule SiteWindows::apply(const SharedSchedule& schedule,
                                               const CollectiveCall& call) {
  if (!cluster_.sites) {
    return schedule;
  }
  const auto [spread, is_new_group] = spread_of_group_.try_emplace(call.group_id, 0);
  if (is_new_group) {
    std::vector<std::uint32_t> sites;
    sites.reserve(call.group.members.size());
    for (const Rank rank : call.group.members) {
      sites.push_back(site_of(cluster_, cluster_.gpu_of(rank)));
    }
    if (std::ranges::min(sites) != std::ranges::max(sites)) {
      spread->second = spreads_.try_emplace(std::move(sites), spreads_.size() + 1).first->second;
    }
  }
  if (spread->second == 0) {
    return schedule;
  }
  SharedSchedule& known = schedules_[{schedule, spread->second}];
  if (!known) {
    known = limited(schedule, call.group);
  }
  return known;
}

}  // namespace rankcast::collectives
