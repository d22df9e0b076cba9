#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "engine/contract/observer.h"
#include "engine/reference/plain_network.h"
#include "plan/schedule.h"
#include "workload/workload.h"

namespace rankcast::reference {

/// Where a collective runs.
struct Surroundings {
  Agenda& agenda;
  PlainNetwork& network;
  ChangingCluster& cluster;
  Router& router;
  const Group& group;
  GroupId group_id;
  std::uint32_t number;
};

/// One collective's lanes, unrolled and executed op by op. It must stay in place until its
/// transfers have arrived.
class PlainCollective {
 public:
  PlainCollective(const Surroundings& where, std::shared_ptr<const plan::Schedule> schedule,
                  std::function<void(std::uint32_t member)> on_member_end);

  void start_member(std::uint32_t member) { running_.insert(member); }
  /// Each returns whether anything happened.
  bool advance_lanes();
  bool serve_shared_counters();

  [[nodiscard]] const plan::Schedule& schedule() const { return *schedule_; }
  [[nodiscard]] std::vector<LinkLoad> loads() const;
  /// Whether it has no member running and no transfer underway.
  [[nodiscard]] bool is_idle() const { return running_.empty() && transfers_underway_ == 0; }

 private:
  struct Lane {
    std::uint32_t member = 0;
    std::vector<plan::Op> ops;
    std::size_t next = 0;
    bool held = false;
    std::optional<Time> in_line_since;  ///< For a shared counter.
    std::uint32_t transfers = 0;
  };

  bool step(std::uint32_t lane);
  void start_transfer(std::uint32_t lane, const plan::Op& op);
  [[nodiscard]] Route route_of(const plan::Path& path) const;

  Surroundings where_;
  std::shared_ptr<const plan::Schedule> schedule_;
  std::function<void(std::uint32_t)> on_member_end_;
  std::vector<Route> routes_;  ///< By path, as they were when it started.
  std::vector<Lane> lanes_;
  std::map<std::uint32_t, std::int64_t> counters_;
  std::map<std::uint32_t, std::set<std::uint32_t>> acquirers_;
  std::set<std::uint32_t> running_;
  std::uint32_t transfers_underway_ = 0;
};

}  // namespace rankcast::reference
