#include "engine/fast/ahead/run_ahead.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {
namespace {

/// A short inner loop is run as a part of the pass of the loop around it.
bool pauses_lanes(const plan::Op& repeat) {
  constexpr std::int64_t short_loop = 8;
  return repeat.depth == 0 || repeat.amount > short_loop;
}

}  // namespace

void RunAhead::reset(Context& context, TimingCache& timing, Time horizon) {
  context_ = &context;
  facts_ = timing.facts;
  schedule_ = facts_->schedule.get();
  shape_ = timing.shape;
  horizon_ = horizon;
  const Rules& rules = context.rules();
  timer_ = CrossingTimer(rules.whole_nanoseconds);
  if (!rules.capabilities().stores_and_forwards && !timing.solo) {
    timing.solo.emplace(*facts_, *shape_,
                        rules.whole_nanoseconds && rules.capabilities().uncontended);
  }
  solo_ = timing.solo ? &*timing.solo : nullptr;
  free_at_.assign(solo_ != nullptr ? solo_->guard_count : shape_->links.size(), {});
  turns_.assign(solo_ != nullptr ? 0 : shape_->links.size(), {});
  lanes_.assign(schedule_->lanes.size(), {});
  members_.resize(schedule_->members);
  runnable_.clear();
  paused_.clear();
  posted_.clear();
  posted_.reserve(solo_ != nullptr ? 0 : shape_->paths.size());
  beyond_horizon_.clear();
  ended.clear();
  last_arrival_ = Time();
  effort_ = 0;
  gave_up_ = began_midway_ = false;
  lots_.clear();
  counters_.assign(schedule_->counters.size(), {});
  for (std::uint32_t counter = 0; counter < counters_.size(); ++counter) {
    if (schedule_->counters[counter] > 0) {
      produce(counter, {}, schedule_->counters[counter]);
    }
  }
}

void RunAhead::start_member(std::uint32_t member, Time time) {
  const std::uint32_t first = facts_->first_lane[member];
  const std::uint32_t end = facts_->first_lane[member + 1];
  members_[member] = {time, end - first};
  if (first == end) {
    ended.push_back({time, member});
  }
  for (std::uint32_t lane = first; lane < end; ++lane) {
    lanes_[lane].time = {time};
    lanes_[lane].position.next_op = schedule_->lanes[lane].first_op;
    runnable_.push_back(lane);
  }
}

bool RunAhead::run() {
  advance_runnable();
  // Recording costs about two sweeps, so the attempts thin out while they fail.
  std::uint64_t gap = 0;
  std::uint64_t sweeps_to_attempt = 0;
  while (!paused_.empty() && !gave_up_) {
    if (has_run_first_whole_pass()) {
      skip_whole_passes();
    } else if (sweeps_to_attempt == 0 && loops_are_worth_compiling()) {
      gap = sweep_and_compile() ? 0 : gap + gap / 2 + 1;
      sweeps_to_attempt = gap;
    } else {
      sweep();
      sweeps_to_attempt -= sweeps_to_attempt > 0 ? 1 : 0;
    }
  }
  return !gave_up_;
}

void RunAhead::sweep() {
  runnable_.swap(paused_);
  for (const std::uint32_t lane : runnable_) {
    lanes_[lane].repeat_op = none;
  }
  advance_runnable();
}

void RunAhead::advance_runnable() {
  while (!runnable_.empty() && !gave_up_) {
    // The list grows as it is walked.
    for (std::size_t next = 0; next < runnable_.size() && !gave_up_; ++next) {
      advance(runnable_[next]);
    }
    context_->worked(runnable_.size() / 4);
    effort_ += 4 * runnable_.size();
    runnable_.clear();
    if (!posted_.empty()) {
      forward_posted();
    }
  }
}

void RunAhead::advance(std::uint32_t lane) {
  LaneState& state = lanes_[lane];
  const plan::LaneOps& ops = schedule_->lanes[lane];
  Moment& time = state.time;
  std::uint32_t& next = state.position.next_op;
  while (time.time <= horizon_) {
    if (next == ops.end_op) {
      end_lane(ops.member, time.time);
      return;
    }
    const plan::Op& op = schedule_->ops[next++];
    switch (op.kind) {
      case plan::OpKind::delay:
        time.time += Time(op.amount);
        break;
      case plan::OpKind::transfer:
        if (solo_ != nullptr) {
          const Moment sent = cross_alone(lane, next - 1, time);
          time = op.blocks ? sent : time;
          break;
        }
        post(lane, next - 1, time);
        if (op.blocks) {
          return;
        }
        break;
      case plan::OpKind::signal:
        produce(op.counter, time, op.amount, next - 1);
        break;
      case plan::OpKind::acquire:
        if (!take(op, time)) {
          --next;
          state.awaited_counter = op.counter;
          return;
        }
        break;
      case plan::OpKind::repeat:
        if (++state.position.passes[op.depth] == op.amount) {
          state.position.passes[op.depth] = 0;
        } else if (const std::uint32_t repeat_op = std::exchange(next, op.target) - 1;
                   pauses_lanes(op)) {
          state.repeat_op = repeat_op;
          paused_.push_back(lane);
          return;
        }
        break;
    }
  }
  if (time.time >= time_limit) {
    refuse_endless_run();
  }
}

inline bool RunAhead::take(const plan::Op& op, Moment& time) {
  Counter& counter = counters_[op.counter];
  if (counter.units < op.amount) {
    return false;
  }
  if (op.amount == 0) {
    return true;
  }
  std::uint32_t last = counter.first;
  std::int64_t wanted = op.amount;
  for (; lots_[last].units < wanted; last = lots_[last].next) {
    wanted -= lots_[last].units;
  }
  const Moment due = lots_[last].due;
  if (due.time > horizon_) {
    return false;
  }
  lots_[last].units -= wanted;
  const std::uint32_t kept = lots_[last].units == 0 ? lots_[last].next : last;
  for (; counter.first != kept; counter.first = lots_[counter.first].next) {
    lots_.release(counter.first);
  }
  counter.units -= op.amount;
  counter.last_taken = due;
  time = recorder_.later(time, due);
  return true;
}

inline void RunAhead::append(Counter& counter, Lot lot) {
  const std::uint32_t added = lots_.add(lot);
  (counter.first == none ? counter.first : lots_[counter.last].next) = added;
  counter.last = added;
}

void RunAhead::insert_in_order(Counter& counter, Lot lot, std::uint32_t source) {
  if (counter.first == none || lots_[counter.last].due.time <= lot.due.time) {
    if (std::exchange(counter.latest_source, source) != source || source == none) {
      require_order(counter.first == none ? counter.last_taken : lots_[counter.last].due, lot.due);
    }
    append(counter, lot);
    return;
  }
  std::uint32_t before = none;
  for (lot.next = counter.first; lots_[lot.next].due.time <= lot.due.time;) {
    before = std::exchange(lot.next, lots_[lot.next].next);
  }
  require_order(before == none ? counter.last_taken : lots_[before].due, lot.due);
  require_order(lot.due, lots_[lot.next].due);
  const std::uint32_t added = lots_.add(lot);
  (before == none ? counter.first : lots_[before].next) = added;
}

void RunAhead::produce(std::uint32_t index, Moment due, std::int64_t units, std::uint32_t source) {
  if (index == plan::no_counter || units == 0 || facts_->acquirer[index] == none) {
    return;
  }
  Counter& counter = counters_[index];
  const UnitOrder order = facts_->unit_order[index];
  if (order == UnitOrder::unknown) {
    insert_in_order(counter, {due, units}, source);
  } else if (order == UnitOrder::as_produced || counter.first == none) {
    append(counter, {due, units});
  } else {
    Lot& all = lots_[counter.first];
    all = {recorder_.later(all.due, due), all.units + units};
  }
  counter.units += units;
  const std::uint32_t lane = facts_->acquirer[index];
  if (lanes_[lane].awaited_counter == index) {
    lanes_[lane].awaited_counter = none;
    runnable_.push_back(lane);
  }
}

void RunAhead::announce(const plan::Op& transfer, Moment sent, Moment arrived, std::uint32_t op) {
  if (arrived.time >= time_limit) [[unlikely]] {
    refuse_endless_run();
  }
  if (transfer.sent_counter != plan::no_counter) {
    produce(transfer.sent_counter, sent, facts_->sent_units(transfer));
  }
  produce(transfer.counter, arrived, facts_->arrival_units(transfer), op);
  last_arrival_ = std::max(last_arrival_, arrived.time);
}

void RunAhead::hold_guards(std::uint32_t path, Moment from, Moment until) {
  for (const std::uint32_t guard : solo_->guards_of(path)) {
    require_order(free_at_[guard], from);
    free_at_[guard] = until;
  }
}

/// Returns when the last byte leaves.
inline Moment RunAhead::cross_alone(std::uint32_t lane, std::uint32_t index, Moment start) {
  const plan::Op& op = schedule_->ops[index];
  const Crossing crossing = solo_->crossings[index];
  const Moment sent = start + crossing.sent;
  if (op.amount > 0) {
    hold_guards(op.target, start, sent);
  }
  announce(op, sent, start + crossing.arrived, index);
  if (start.time + crossing.arrived > horizon_) {
    const bool flows = op.amount > 0 && shape_->paths[op.target].contended_hops > 0;
    beyond_horizon_.push_back({flows ? TransferProgress{start.time, work_of(Bytes(op.amount))}
                                     : TransferProgress{sent.time},
                               lane, index});
  }
  return sent;
}

void RunAhead::end_lane(std::uint32_t member, Time time) {
  MemberState& state = members_[member];
  state.end = std::max(state.end, time);
  if (--state.lanes_left == 0) {
    ended.push_back({state.end, member});
  }
}

}  // namespace rankcast::engine
