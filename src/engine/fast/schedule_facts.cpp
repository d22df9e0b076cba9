#include "engine/fast/schedule_facts.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rankcast::engine {
namespace {

using plan::Op;
using plan::OpKind;

/// How one counter is raised and taken.
struct CounterTraffic {
  std::int64_t raised = 0;
  std::int64_t first_taken = 0;
  std::uint32_t acquisitions = 0;  ///< Saturates at 2.
  std::uint32_t producer = none;
  std::uint32_t producing_op = 0;
  bool on_arrival = false;
  bool one_steady_producer = true;
};

class FactFinder {
 public:
  explicit FactFinder(ScheduleFacts& facts)
      : facts_(facts), schedule_(*facts.schedule), traffic_(schedule_.counters.size()) {}

  void scan(std::uint32_t lane) {
    // Backwards, so that a loop's count is known before its body.
    loops_.assign(1, {0, 1});
    for (std::uint32_t op = schedule_.lanes[lane].end_op; op-- > schedule_.lanes[lane].first_op;) {
      while (op < loops_.back().first) {
        loops_.pop_back();
      }
      visit(lane, op, loops_.back().second);
    }
  }

  [[nodiscard]] UnitOrder order_of(std::size_t counter) const {
    const CounterTraffic& traffic = traffic_[counter];
    if (traffic.acquisitions == 0 ||
        (traffic.acquisitions == 1 &&
         traffic.first_taken == schedule_.counters[counter] + traffic.raised)) {
      return UnitOrder::irrelevant;
    }
    return traffic.one_steady_producer ? UnitOrder::as_produced : UnitOrder::unknown;
  }

 private:
  void visit(std::uint32_t lane, std::uint32_t index, std::int64_t times) {
    const Op& op = schedule_.ops[index];
    switch (op.kind) {
      case OpKind::repeat:
        loops_.emplace_back(op.target, times * op.amount);
        break;
      case OpKind::transfer:
        facts_.path_bytes[op.target] += Bytes(op.amount) * times;
        note_user(facts_.sole_sender[op.target], op.blocks ? lane : ScheduleFacts::shared);
        raise(op.counter, lane, index, times * facts_.arrival_units(op), true);
        raise(op.sent_counter, lane, index, times * facts_.sent_units(op), false);
        break;
      case OpKind::signal:
        raise(op.counter, lane, index, times * op.amount, false);
        break;
      case OpKind::acquire:
        take(op, lane, times);
        break;
      case OpKind::delay:
        break;
    }
  }

  static void note_user(std::uint32_t& user, std::uint32_t lane) {
    user = user == none || user == lane ? lane : ScheduleFacts::shared;
  }

  void take(const Op& op, std::uint32_t lane, std::int64_t times) {
    note_user(facts_.acquirer[op.counter], lane);
    facts_.can_run_ahead = facts_.can_run_ahead && facts_.acquirer[op.counter] == lane;
    CounterTraffic& traffic = traffic_[op.counter];
    traffic.acquisitions = traffic.acquisitions > 0 || times > 1 ? 2 : 1;
    traffic.first_taken = op.amount;
  }

  void raise(std::uint32_t counter, std::uint32_t lane, std::uint32_t index, std::int64_t units,
             bool on_arrival) {
    if (counter == plan::no_counter) {
      return;
    }
    CounterTraffic& traffic = traffic_[counter];
    traffic.raised += units;
    if (traffic.producer != none) {
      const Op& a = schedule_.ops[traffic.producing_op];
      const Op& b = schedule_.ops[index];
      const bool same_lag =
          a.kind == b.kind && traffic.on_arrival == on_arrival &&
          (a.kind == OpKind::signal || (a.target == b.target && a.amount == b.amount));
      traffic.one_steady_producer =
          traffic.one_steady_producer && traffic.producer == lane && same_lag;
    }
    traffic.producer = lane;
    traffic.producing_op = index;
    traffic.on_arrival = on_arrival;
  }

  ScheduleFacts& facts_;
  const plan::Schedule& schedule_;
  std::vector<CounterTraffic> traffic_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> loops_;  ///< First op, and passes in all.
};

std::vector<Time> earliest_sent_times(const plan::Schedule& schedule) {
  if (std::ranges::all_of(schedule.paths,
                          [](const plan::Path& path) { return path.rate_limit == Rate::max(); })) {
    return {};
  }
  std::vector<Time> times(schedule.ops.size());
  CrossingTimer timer(false);
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (const Op& op = schedule.ops[i]; op.kind == OpKind::transfer) {
      times[i] = timer(Bytes(op.amount), schedule.paths[op.target].rate_limit, Time()).sent;
    }
  }
  return times;
}

}  // namespace

ScheduleFacts::ScheduleFacts(std::shared_ptr<const plan::Schedule> source,
                             std::shared_ptr<const RoutedSchedule> routing)
    : schedule(std::move(source)),
      routed(std::move(routing)),
      first_lane(schedule->members + 1),
      acquirer(schedule->counters.size(), none),
      unit_order(schedule->counters.size()),
      sole_sender(schedule->paths.size(), none),
      path_bytes(schedule->paths.size()),
      earliest_sent(earliest_sent_times(*schedule)),
      all_unicast(std::ranges::all_of(schedule->paths, [](const plan::Path& path) {
        return path.kind == plan::PathKind::unicast;
      })) {
  FactFinder finder(*this);
  for (std::uint32_t lane = 0; lane < schedule->lanes.size(); ++lane) {
    ++first_lane[schedule->lanes[lane].member + 1];
    finder.scan(lane);
  }
  std::partial_sum(first_lane.begin(), first_lane.end(), first_lane.begin());
  for (std::size_t counter = 0; counter < unit_order.size(); ++counter) {
    unit_order[counter] = finder.order_of(counter);
  }
  counters_stay_ordered = std::ranges::count(unit_order, UnitOrder::unknown) == 0;
}

}  // namespace rankcast::engine
