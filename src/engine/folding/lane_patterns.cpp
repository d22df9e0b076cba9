#include "engine/folding/lane_patterns.h"

#include "engine/fast/compiled_program.h"
#include "plan/outline.h"

namespace rankcast::engine {
namespace {

/// Numbers counters or paths in the order in which one lane first uses them. A stale number fails
/// the comparison, so none needs clearing between lanes.
class FirstUses {
 public:
  explicit FirstUses(std::size_t count) : numbers_(count) {}

  std::int64_t number(std::uint32_t item, std::vector<std::uint32_t>& used) {
    if (item == plan::no_counter) {
      return -1;
    }
    std::uint32_t& number = numbers_[item];
    if (number >= used.size() || used[number] != item) {
      number = static_cast<std::uint32_t>(used.size());
      used.push_back(item);
    }
    return number;
  }

 private:
  std::vector<std::uint32_t> numbers_;
};

bool has_shared_counter(const plan::Schedule& schedule) {
  std::vector<const plan::LaneOps*> acquirer(schedule.counters.size());
  for (const plan::LaneOps& lane : schedule.lanes) {
    for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
      if (const plan::Op& op = schedule.ops[index]; op.kind == plan::OpKind::acquire) {
        if (acquirer[op.counter] != nullptr && acquirer[op.counter] != &lane) {
          return true;
        }
        acquirer[op.counter] = &lane;
      }
    }
  }
  return false;
}

std::vector<std::uint32_t> routing_of(const plan::Schedule& schedule) {
  std::vector<std::uint32_t> list{static_cast<std::uint32_t>(schedule.paths.size())};
  for (const plan::Path& path : schedule.paths) {
    list.insert(list.end(),
                {static_cast<std::uint32_t>(path.kind), path.from, path.to, path.channel});
  }
  for (const auto& set : schedule.member_sets) {
    list.insert(list.end(), set.begin(), set.end());
    list.push_back(none);
  }
  return list;
}

std::vector<std::uint32_t> wiring_of(const SchedulePattern& pattern) {
  const plan::Schedule& schedule = *pattern.schedule;
  std::vector<std::uint32_t> list{pattern.routing,
                                  static_cast<std::uint32_t>(pattern.lanes.size())};
  Numbering<std::uint32_t> colours;
  for (std::size_t index = 0; index < pattern.lanes.size(); ++index) {
    const LanePattern& lane = pattern.lanes[index];
    list.insert(list.end(), {schedule.lanes[index].member, colours(lane.colour)});
    for (const std::vector<std::uint32_t>* used : {&lane.counters, &lane.paths}) {
      list.insert(list.end(), used->begin(), used->end());
      list.push_back(none);
    }
  }
  Numbering<std::int64_t> initial_values;
  for (const std::int64_t initial : schedule.counters) {
    list.push_back(initial_values(initial));
  }
  return list;
}

/// Spells out lanes as numbers. Ops and paths are taken apart by structured bindings, so that a
/// new field does not compile until it is spelled too.
class LaneSpeller {
 public:
  explicit LaneSpeller(const plan::Schedule& schedule)
      : schedule_(schedule),
        breaks_ties_by_lane_(has_shared_counter(schedule)),
        counters_(schedule.counters.size()),
        paths_(schedule.paths.size()) {}

  const std::vector<std::int64_t>& spell(std::uint32_t index, LanePattern& pattern) {
    const plan::LaneOps& lane = schedule_.lanes[index];
    words_.assign(1, breaks_ties_by_lane_ ? std::int64_t{index} : -1);
    for (std::uint32_t op = lane.first_op; op < lane.end_op; ++op) {
      [[maybe_unused]] const auto& [kind, blocks, depth, counter, sent_counter, target, amount] =
          schedule_.ops[op];
      words_.insert(words_.end(), {static_cast<std::int64_t>(kind), amount});
      if (kind == plan::OpKind::repeat) {
        words_.insert(words_.end(), {depth, target - lane.first_op});
      } else if (kind != plan::OpKind::delay) {
        words_.push_back(counters_.number(counter, pattern.counters));
      }
      if (kind == plan::OpKind::transfer) {
        [[maybe_unused]] const auto& [path_kind, from, to, channel, extra_latency, rate_limit] =
            schedule_.paths[target];
        words_.insert(
            words_.end(),
            {blocks ? 1 : 0, counters_.number(sent_counter, pattern.counters),
             paths_.number(target, pattern.paths), extra_latency.count(), rate_limit.count()});
      }
    }
    return words_;
  }

 private:
  const plan::Schedule& schedule_;
  bool breaks_ties_by_lane_;  ///< Then no two lanes of one collective are alike.
  FirstUses counters_;
  FirstUses paths_;
  std::vector<std::int64_t> words_;
};

}  // namespace

const SchedulePattern& LanePatterns::of(const std::shared_ptr<const plan::Schedule>& schedule) {
  const auto [entry, is_new] = known_.try_emplace(schedule.get());
  SchedulePattern& pattern = entry->second;
  if (is_new) {
    pattern.schedule = plan::in_full(schedule);
    pattern.routing = routings_(routing_of(*pattern.schedule));
    LaneSpeller speller(*pattern.schedule);
    for (std::uint32_t index = 0; index < pattern.schedule->lanes.size(); ++index) {
      LanePattern& lane = pattern.lanes.emplace_back();
      lane.colour = colours_(speller.spell(index, lane));
    }
    pattern.wiring = wirings_(wiring_of(pattern));
  }
  return pattern;
}

}  // namespace rankcast::engine
