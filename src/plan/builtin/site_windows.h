#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "cluster/router.h"
#include "plan/planner.h"

namespace rankcast::collectives {

/// Limits each connection between two sites to one window in each round trip.
class SiteWindows {
 public:
  using SharedSchedule = std::shared_ptr<const plan::Schedule>;

  SiteWindows(const Cluster& cluster, Router& router) : cluster_(cluster), router_(router) {}

  /// Groups that lie alike on the sites get the same object.
  SharedSchedule apply(const SharedSchedule& schedule, const CollectiveCall& call);
  /// Rate::max() inside a site.
  Rate limit_between(Rank from, Rank to, std::int64_t connections);

 private:
  SharedSchedule limited(const SharedSchedule& schedule, const Group& group);

  const Cluster& cluster_;
  Router& router_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Time> round_trips_;  ///< By pair of sites.
  /// Numbers the distinct lists of members' sites. Zero is for a group inside one site.
  std::map<std::vector<std::uint32_t>, std::uint32_t> spreads_;
  std::map<GroupId, std::uint32_t> spread_of_group_;
  std::map<std::pair<SharedSchedule, std::uint32_t>, SharedSchedule> schedules_;
};

}  // namespace rankcast::collectives
