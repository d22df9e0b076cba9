#include "engine/fast/run_ahead.h"

#include <algorithm>
#include <span>

#include "base/huge_pages.h"

namespace rankcast::engine {

void RunAhead::reset(Context& context, TimingCache& timing) {
  context_ = &context;
  timing_ = &timing;
  schedule_ = timing.facts->schedule.get();
  stores_and_forwards_ = context.rules().capabilities().stores_and_forwards;
  timer_ = CrossingTimer(context.rules().whole_nanoseconds);
  if (timing.legs.empty() && !stores_and_forwards_) {
    fill_legs(timing);
  }
  lanes_.assign(schedule_->lanes.size(), {});
  reserve_large(counters_, schedule_->counters.size());
  counters_.resize(schedule_->counters.size());
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    Counter& counter = counters_[i];
    counter.due.clear();
    counter.taken = 0;
    counter.initial_units = schedule_->counters[i];
    counter.last_taken = Time();
  }
  links_.assign(timing.shape->links.size(), {});
  members_.resize(schedule_->members);
  runnable_.clear();
  paused_.clear();
  ended.clear();
  last_arrival_ = Time();
  gave_up_ = false;
}

void RunAhead::fill_legs(TimingCache& timing) const {
  const Rules& rules = context_->rules();
  CrossingTimer timer(rules.whole_nanoseconds && rules.network == NetworkModel::ideal);
  reserve_large(timing.legs, schedule_->ops.size());
  timing.legs.resize(schedule_->ops.size());
  for (std::uint32_t i = 0; i < timing.legs.size(); ++i) {
    if (const plan::Op& op = schedule_->ops[i]; op.kind == plan::OpKind::transfer) {
      const Shape::PathShape& path = timing.shape->paths[op.target];
      const Crossing alone = timer(Bytes(op.amount), path.bottleneck, path.latency);
      timing.legs[i] = {path.first_link == path.end_link ? Time() : alone.sent,
                        timing.facts->allowance(i).apply(alone, path.latency)};
    }
  }
}

void RunAhead::start_member(std::uint32_t member, Time time) {
  const std::uint32_t first = timing_->facts->first_lane[member];
  const std::uint32_t end = timing_->facts->first_lane[member + 1];
  members_[member] = {time, end - first};
  if (first == end) {
    ended.push_back({time, member});
  }
  for (std::uint32_t lane = first; lane < end; ++lane) {
    lanes_[lane].time = time;
    lanes_[lane].next_op = schedule_->lanes[lane].first_op;
    runnable_.push_back(lane);
  }
}

bool RunAhead::run() {
  advance_runnable();
  // Looking for a period costs about a sweep, so the looks thin out while they fail.
  std::uint64_t gap = 0;
  std::uint64_t next_look = 0;
  while (!paused_.empty() && !gave_up_) {
    ++sweep_;
    bool looks = context_->options.fast_paths.skip_periods && sweep_ >= next_look;
    if (looks) {
      const auto spare_work = passes_to_spare() * static_cast<std::int64_t>(paused_.size());
      looks = 2 * spare_work > static_cast<std::int64_t>(counters_.size() + 8 * paused_.size());
    }
    if (looks) {
      take_snapshot();
    }
    runnable_.swap(paused_);
    for (const std::uint32_t lane : runnable_) {
      lanes_[lane].sweep = sweep_;
    }
    woke_other_lane_ = false;
    advance_runnable();
    if (looks && !gave_up_) {
      gap = skip_periods() ? 0 : gap + gap / 2 + 1;
      next_look = sweep_ + gap;
    }
  }
  return !gave_up_;
}

/// With thousands of long lanes, each turn would otherwise start by waiting for memory.
/// If it is not inlined, g++ takes it for a function without effect and drops the call.
[[gnu::always_inline]] inline void RunAhead::prefetch_lanes(std::size_t next) const {
  constexpr std::size_t lead = 2;
  constexpr std::size_t turn = 10;  // About the ops that a lane runs before it waits again.
  constexpr std::size_t many_ops = 400'000;
  const std::size_t ops = timing_->legs.size();
  if (ops < many_ops || next + 3 * lead >= runnable_.size()) {
    return;
  }
  // Each stage reads what the one before has fetched.
  const auto first_op = [&](std::size_t stage) {
    return std::min<std::size_t>(lanes_[runnable_[next + stage * lead]].next_op, ops - turn);
  };
  for (std::size_t op = first_op(3), end = op + turn; op < end; op += 2) {
    __builtin_prefetch(&schedule_->ops[op]);
    __builtin_prefetch(&timing_->legs[op]);
  }
  for (const plan::Op& op : std::span(schedule_->ops).subspan(first_op(2), turn)) {
    if (op.counter != plan::no_counter) {
      __builtin_prefetch(&counters_[op.counter]);
      __builtin_prefetch(&counters_[op.counter].sweep);
    }
  }
  for (const plan::Op& op : std::span(schedule_->ops).subspan(first_op(1), turn)) {
    if (op.counter != plan::no_counter) {
      __builtin_prefetch(counters_[op.counter].due.data());
    }
  }
}

void RunAhead::advance_runnable() {
  while (!runnable_.empty() && !gave_up_) {
    // The list grows as it is walked.
    for (std::size_t next = 0; next < runnable_.size(); ++next) {
      prefetch_lanes(next);
      advance(runnable_[next]);
    }
    context_->worked(runnable_.size() / 4);
    runnable_.clear();
    if (!posted_.empty()) {
      forward_posted();
    }
  }
}

void RunAhead::advance(std::uint32_t lane) {
  LaneState& state = lanes_[lane];
  const plan::LaneOps& ops = schedule_->lanes[lane];
  Time time = state.time;
  for (std::uint32_t next = state.next_op; next < ops.end_op; ++next) {
    const plan::Op& op = schedule_->ops[next];
    if (time >= time_limit) [[unlikely]] {
      refuse_endless_run();
    }
    switch (op.kind) {
      case plan::OpKind::delay:
        time += Time(op.amount);
        break;
      case plan::OpKind::transfer:
        if (!stores_and_forwards_) {
          const Crossing crossing = cross_alone(next, time);
          announce(op, time, crossing);
          time += op.blocks ? crossing.sent : Time();
          break;
        }
        post(lane, next, time);
        if (op.blocks) {
          state.next_op = next + 1;
          return;
        }
        break;
      case plan::OpKind::signal:
        for (std::int64_t unit = 0; unit < op.amount; ++unit) {
          produce(op.counter, time);
        }
        break;
      case plan::OpKind::acquire:
        if (!take(op, time)) {
          state.time = time;
          state.next_op = next;
          state.awaited_counter = op.counter;
          return;
        }
        break;
      case plan::OpKind::repeat:
        if (++state.passes[op.depth] < op.amount) {
          state.time = time;
          state.next_op = op.target;
          state.repeat_op = next;
          paused_.push_back(lane);
          return;
        }
        state.passes[op.depth] = 0;
        break;
    }
  }
  state.next_op = ops.end_op;
  end_lane(ops.member, time);
}

inline bool RunAhead::take(const plan::Op& op, Time& time) {
  Counter& counter = counters_[op.counter];
  const std::int64_t timed_units = op.amount - counter.initial_units;
  if (timed_units > static_cast<std::int64_t>(counter.due.size() - counter.taken)) {
    return false;
  }
  counter.sweep = sweep_;
  if (timed_units <= 0) {
    counter.initial_units -= op.amount;
    return true;
  }
  counter.initial_units = 0;
  counter.taken += static_cast<std::size_t>(timed_units);
  counter.last_taken = counter.due[counter.taken - 1];
  time = std::max(time, counter.last_taken);
  constexpr std::size_t worth_compacting = 32;
  if (counter.taken == counter.due.size()) {
    counter.due.clear();
    counter.taken = 0;
  } else if (counter.taken > worth_compacting && 2 * counter.taken > counter.due.size()) {
    counter.due.erase(counter.due.begin(),
                      counter.due.begin() + static_cast<std::ptrdiff_t>(counter.taken));
    counter.taken = 0;
  }
  return true;
}

inline void RunAhead::produce(std::uint32_t index, Time due) {
  const std::uint32_t lane = index == plan::no_counter ? none : timing_->facts->acquirer[index];
  if (lane == none) {
    return;
  }
  Counter& counter = counters_[index];
  counter.sweep = sweep_;
  gave_up_ = gave_up_ || due < counter.last_taken;
  if (counter.due.empty() || counter.due.back() <= due) {
    counter.due.push_back(due);
  } else {
    const auto waiting = counter.due.begin() + static_cast<std::ptrdiff_t>(counter.taken);
    counter.due.insert(std::upper_bound(waiting, counter.due.end(), due), due);
  }
  if (LaneState& state = lanes_[lane]; state.awaited_counter == index) {
    state.awaited_counter = none;
    woke_other_lane_ = woke_other_lane_ || state.sweep != sweep_;
    runnable_.push_back(lane);
  }
}

void RunAhead::announce(const plan::Op& transfer, Time start, Crossing crossing) {
  produce(transfer.sent_counter, start + crossing.sent);
  produce(transfer.counter, start + crossing.arrived);
  last_arrival_ = std::max(last_arrival_, start + crossing.arrived);
}

inline Crossing RunAhead::cross_alone(std::uint32_t op, Time start) {
  const SoloTransfer& leg = timing_->legs[op];
  if (leg.holds_links > Time()) {
    const Shape& shape = *timing_->shape;
    const Shape::PathShape& path = shape.paths[schedule_->ops[op].target];
    for (std::uint32_t hop = path.first_link; hop < path.end_link; ++hop) {
      LinkState& link = links_[shape.path_links[hop]];
      gave_up_ = gave_up_ || start < link.free_at;
      link.last_request = start;
      link.free_at = start + leg.holds_links;
      link.sweep = sweep_;
    }
  }
  return leg.crossing;
}

void RunAhead::end_lane(std::uint32_t member, Time time) {
  MemberState& state = members_[member];
  state.end = std::max(state.end, time);
  if (--state.lanes_left == 0) {
    ended.push_back({state.end, member});
  }
}

}  // namespace rankcast::engine
