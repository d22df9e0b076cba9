#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "api/common/scenario.h"
#include "base/ids.h"
#include "base/units.h"
#include "plan/schedule.h"
#include "workload/workload.h"

namespace rankcast::layouts {

struct CollectiveFloor {
  Time time;
  /// Compute beside it ends, or waits for it, at least this much later than it would alone.
  Time hindrance;

  /// Compute is extended by `slowdown` times its overlap with the collective.
  static CollectiveFloor of(Time time, double slowdown) {
    // A share x of it that overlaps compute costs s x, and the rest costs 1 - x. The greater of
    // the two is least at s / (1 + s).
    return {time, scaled(time, slowdown / (1 + slowdown))};
  }
};

/// The times of collectives and sends that have the network to themselves, which other traffic can
/// only lengthen. They are zero for packets, and where links change during a run. It remembers
/// them, and serves any number of threads.
class SoloFloors {
 public:
  /// The scenario must outlive it.
  explicit SoloFloors(const Scenario& scenario);
  ~SoloFloors();

  /// Equal groups get one id.
  GroupId id_of(const Group& group);
  CollectiveFloor of_collective(GroupId group, Rank member, const Node& node);
  /// `path` is what the planner adds to the links.
  Time of_send(Rank from, Rank to, Bytes bytes, const plan::Path& path);

 private:
  class Timer;
  struct Way {
    Time latency;
    Rate bandwidth = Rate::max();
  };
  /// Group, member, collective, bytes and the hash of the pairs' sizes.
  using CallKey = std::tuple<GroupId, Rank, Collective, Bytes, std::uint64_t>;

  template <typename Key, typename Value, typename Work>
  Value remembered(std::map<Key, Value>& known, const Key& key, const Work& work);

  const Scenario& scenario_;
  bool has_times_alone_;
  std::mutex mutex_;
  std::map<std::vector<Rank>, GroupId> ids_;
  std::deque<Group> groups_;
  std::map<CallKey, CollectiveFloor> collectives_;
  std::map<std::pair<Rank, Rank>, Way> ways_;
  std::vector<std::unique_ptr<Timer>> idle_timers_;
};

}  // namespace rankcast::layouts
