#include "engine/fast/lane_runner.h"

#include <algorithm>

namespace rankcast::engine {

std::uint32_t LaneRunner::open(const RunIdentity& identity, std::uint32_t owner) {
  const std::uint32_t id = runs_.acquire();
  Run& run = runs_[id];
  run.identity = identity;
  run.facts = identity.binding->timing->facts;
  const plan::Schedule& schedule = *run.facts->schedule;
  run.owner = owner;
  run.holds = schedule.members;
  run.first_route = first_route_of(*identity.binding, *identity.group, context_);
  run.transfers_to_reminder = 0;
  run.lanes.assign(schedule.lanes.size(), {});
  run.counters = schedule.counters;
  run.lanes_left.resize(schedule.members);
  run.lines.clear();
  return id;
}

void LaneRunner::start_member(std::uint32_t id, std::uint32_t member) {
  Run& run = runs_[id];
  const std::uint32_t first = run.facts->first_lane[member];
  const std::uint32_t end = run.facts->first_lane[member + 1];
  run.lanes_left[member] = end - first;
  if (first == end) {
    end_member(id, member);
  }
  for (std::uint32_t lane = end; lane-- > first;) {
    run.lanes[lane].next_op = run.facts->schedule->lanes[lane].first_op;
    woken_.push_back(lane);
  }
  advance_woken(id);
}

void LaneRunner::start_all(std::uint32_t id) {
  const std::uint32_t members = runs_[id].facts->schedule->members;
  for (std::uint32_t member = 0; member < members; ++member) {
    start_member(id, member);
  }
}

void LaneRunner::handle(const Event& event) {
  if (event.kind != EventKind::lane_resume) {
    handle_transfer(event);
    return;
  }
  Run& run = runs_[event.subject];
  if (event.detail >= run.lanes.size() || run.lanes[event.detail].delayed_until != event.time) {
    return;  // Its run was abandoned.
  }
  LaneState& lane = run.lanes[event.detail];
  lane.delayed_until = Time(-1);
  if (context_.wants_plan_steps) {
    report_step(run, event.detail, lane.next_op - 1, lane.since, Time());
  }
  advance(event.subject, event.detail);
  advance_woken(event.subject);
}

/// It has no run if the event is of something else.
inline LaneRunner::Resumption LaneRunner::resumption_of(const Event& event) const {
  if (event.kind == EventKind::lane_resume) {
    const Run& run = runs_[event.subject];
    if (event.detail < run.lanes.size() && run.lanes[event.detail].next_op > 0) {
      return {&run, event.detail, run.lanes[event.detail].next_op - 1};
    }
  } else if (event.kind == EventKind::transfer_sent || event.kind == EventKind::transfer_arrived) {
    const TransferOwner& transfer = context_.transfers[event.subject];
    if (transfer.lane != none && transfer.owner != none) {
      return {&runs_[transfer.owner], transfer.lane, transfer.op};
    }
  }
  return {};
}

void LaneRunner::prefetch(std::span<const Event> batch, std::size_t next) const {
  constexpr std::size_t near = 3;
  constexpr std::size_t far = 7;
  if (next + far >= batch.size()) {
    return;
  }
  if (const auto [run, lane, op] = resumption_of(batch[next + far]); run != nullptr) {
    const std::vector<plan::Op>& ops = run->facts->schedule->ops;
    __builtin_prefetch(&run->lanes[lane]);
    __builtin_prefetch(&ops[op]);
    __builtin_prefetch(&ops[std::min<std::size_t>(op + 2, ops.size() - 1)]);
    __builtin_prefetch(&ops[std::max(op, 2U) - 2]);
    if (!run->facts->earliest_sent.empty()) {
      __builtin_prefetch(&run->facts->earliest_sent[op]);
    }
  }
  if (const auto [run, lane, index] = resumption_of(batch[next + near]); run != nullptr) {
    const plan::Schedule& schedule = *run->facts->schedule;
    const bool has_waited = batch[next + near].kind == EventKind::lane_resume;
    const plan::Op& op =
        schedule.ops[std::min<std::size_t>(index + (has_waited ? 1 : 0), schedule.ops.size() - 1)];
    if (op.kind == plan::OpKind::transfer) {
      __builtin_prefetch(&schedule.paths[op.target]);
      if (op.counter != plan::no_counter) {
        __builtin_prefetch(&run->counters[op.counter]);
        __builtin_prefetch(&run->facts->acquirer[op.counter]);
      }
    }
  }
}

void LaneRunner::handle_transfer(const Event& event) {
  TransferOwner& record = context_.transfers[event.subject];
  const TransferOwner transfer = record;
  const bool is_last_event = --record.awaited_events == 0;
  if (transfer.owner == none) {  // Its run was abandoned.
    if (is_last_event) {
      context_.transfers.release(event.subject);
    }
    return;
  }
  const Run& run = runs_[transfer.owner];
  const plan::Op& op = run.facts->schedule->ops[transfer.op];
  if (event.kind == EventKind::transfer_sent) {
    record.sent = context_.clock.now;
    raise(transfer.owner, op.sent_counter, run.facts->sent_units(op));
    if (op.blocks) {
      woken_.push_back(transfer.lane);
    }
  } else {
    if (context_.wants_plan_steps) {
      report_step(run, transfer.lane, transfer.op, transfer.started,
                  is_last_event ? transfer.sent : context_.clock.now);
    }
    raise(transfer.owner, op.counter, run.facts->arrival_units(op));
  }
  advance_woken(transfer.owner);
  if (is_last_event) {
    remove_transfer(event.subject);
  }
}

void LaneRunner::advance_woken(std::uint32_t run) {
  while (!woken_.empty()) {
    const std::uint32_t lane = woken_.back();
    woken_.pop_back();
    advance(run, lane);
  }
}

void LaneRunner::advance(std::uint32_t id, std::uint32_t lane) {
  Run& run = runs_[id];
  LaneState& state = run.lanes[lane];
  const plan::Schedule& schedule = *run.facts->schedule;
  const plan::LaneOps& ops = schedule.lanes[lane];
  while (state.next_op < ops.end_op) {
    const plan::Op& op = schedule.ops[state.next_op++];
    switch (op.kind) {
      case plan::OpKind::delay:
        if (op.amount > 0) {
          delay(id, lane, context_.clock.now + Time(op.amount));
          return;
        }
        break;
      case plan::OpKind::transfer:
        start_transfer(id, lane, state.next_op - 1);
        if (op.blocks) {
          return;
        }
        break;
      case plan::OpKind::signal:
        raise(id, op.counter, op.amount);
        break;
      case plan::OpKind::acquire:
        if (!acquire(id, lane, op)) {
          --state.next_op;
          return;
        }
        break;
      case plan::OpKind::repeat:
        if (++state.passes[op.depth] < op.amount) {
          state.next_op = op.target;
        } else {
          state.passes[op.depth] = 0;
        }
        break;
    }
  }
  state.has_ended = true;
  if (--run.lanes_left[ops.member] == 0) {
    end_member(id, ops.member);
  }
}

void LaneRunner::delay(std::uint32_t run, std::uint32_t lane, Time until) {
  LaneState& state = runs_[run].lanes[lane];
  state.since = context_.clock.now;
  state.delayed_until = until;
  context_.clock.schedule(until, EventKind::lane_resume, run, lane);
}

bool LaneRunner::acquire(std::uint32_t id, std::uint32_t lane, const plan::Op& op) {
  Run& run = runs_[id];
  LaneState& state = run.lanes[lane];
  const Time now = context_.clock.now;
  if (run.facts->acquirer[op.counter] == ScheduleFacts::shared) {
    state.since = now;
    std::vector<std::uint32_t>& line = run.lines[op.counter];
    auto place = line.end();
    while (place != line.begin() && run.lanes[place[-1]].since == now && place[-1] > lane) {
      --place;
    }
    line.insert(place, lane);
    queue_for_service(id, op.counter);
    return false;
  }
  if (run.counters[op.counter] < op.amount) {
    state.awaited_counter = op.counter;
    state.since = state.waited ? state.since : now;
    state.waited = true;
    return false;
  }
  run.counters[op.counter] -= op.amount;
  if (state.waited && context_.wants_plan_steps) {
    report_step(run, lane, state.next_op - 1, state.since, Time());
  }
  state.waited = false;
  return true;
}

void LaneRunner::start_transfer(std::uint32_t id, std::uint32_t lane, std::uint32_t op) {
  ++context_.counters.transfers;
  context_.network->start(add_transfer(id, lane, op));
  if (Run& run = runs_[id]; run.transfers_to_reminder > 0) {
    if (--run.transfers_to_reminder == 0) {
      reminders.push_back(run.owner);
    }
  }
}

TransferRequest LaneRunner::add_transfer(std::uint32_t id, std::uint32_t lane,
                                         std::uint32_t index) {
  Run& run = runs_[id];
  const plan::Schedule& schedule = *run.facts->schedule;
  const plan::Op& op = schedule.ops[index];
  const bool report_sent =
      op.blocks || op.sent_counter != plan::no_counter || context_.wants_plan_steps;
  const RunIdentity& identity = run.identity;
  const plan::Path& path = schedule.paths[op.target];
  const std::uint32_t member = schedule.lanes[lane].member;
  const std::uint32_t sender = path.kind == plan::PathKind::unicast ? path.from : member;
  ++run.holds;
  const std::uint32_t transfer =
      context_.transfers.add({id, lane, index, report_sent ? 2U : 1U, context_.clock.now});
  if (transfer >= place_of_transfer_.size()) {
    place_of_transfer_.resize(transfer + 1);
  }
  place_of_transfer_[transfer] = static_cast<std::uint32_t>(run.transfers.size());
  run.transfers.push_back(transfer);
  return {
      .id = transfer,
      .route = RouteId(run.first_route.index() + op.target),
      .channel = path.channel,
      .bytes = Bytes(op.amount),
      .allowance = run.facts->allowance(index),
      .order = {identity.group->members[sender], identity.group_id, identity.number,
                sender != member, lane, run.lanes[lane].transfers++},
      .report_sent = report_sent,
  };
}

void LaneRunner::remove_transfer(std::uint32_t transfer) {
  const std::uint32_t run = context_.transfers[transfer].owner;
  std::vector<std::uint32_t>& transfers = runs_[run].transfers;
  place_of_transfer_[transfers.back()] = place_of_transfer_[transfer];
  transfers[place_of_transfer_[transfer]] = transfers.back();
  transfers.pop_back();
  context_.transfers.release(transfer);
  drop_hold(run);
}

void LaneRunner::raise(std::uint32_t id, std::uint32_t counter, std::int64_t amount) {
  if (counter == plan::no_counter) {
    return;
  }
  Run& run = runs_[id];
  run.counters[counter] += amount;
  const std::uint32_t lane = run.facts->acquirer[counter];
  if (lane == ScheduleFacts::shared) {
    queue_for_service(id, counter);
  } else if (lane != none && run.lanes[lane].awaited_counter == counter) {
    run.lanes[lane].awaited_counter = none;
    woken_.push_back(lane);
  }
}

void LaneRunner::queue_for_service(std::uint32_t run, std::uint32_t counter) {
  ++runs_[run].holds;
  unserved_.emplace_back(run, counter);
}

bool LaneRunner::serve_shared_counters() {
  if (unserved_.empty()) {
    return false;
  }
  serving_.swap(unserved_);
  // All are served before any lane goes on, since that could add to the lines.
  for (const auto& [id, counter] : serving_) {
    Run& run = runs_[id];
    std::vector<std::uint32_t>& line = run.lines[counter];
    auto lane = line.begin();
    for (; lane != line.end(); ++lane) {
      LaneState& state = run.lanes[*lane];
      const std::int64_t amount = run.facts->schedule->ops[state.next_op].amount;
      if (run.counters[counter] < amount) {
        break;
      }
      run.counters[counter] -= amount;
      if (context_.wants_plan_steps) {
        report_step(run, *lane, state.next_op, state.since, Time());
      }
      ++state.next_op;
      served_.emplace_back(id, *lane);
    }
    line.erase(line.begin(), lane);
  }
  for (const auto& [id, lane] : served_) {
    advance(id, lane);
    advance_woken(id);
  }
  for (const auto& [id, counter] : serving_) {
    drop_hold(id);
  }
  served_.clear();
  serving_.clear();
  return true;
}

void LaneRunner::end_member(std::uint32_t run, std::uint32_t member) {
  news.push_back({runs_[run].owner, member});
  drop_hold(run);
}

void LaneRunner::drop_hold(std::uint32_t run) {
  if (--runs_[run].holds == 0) {
    news.push_back({runs_[run].owner, none});
    runs_.release(run);
  }
}

void LaneRunner::suspend() {
  unserved_.swap(suspended_unserved_);
  news.swap(suspended_news_);
}

void LaneRunner::resume() {
  unserved_.swap(suspended_unserved_);
  news.swap(suspended_news_);
  suspended_news_.clear();
}

void LaneRunner::report_step(const Run& run, std::uint32_t lane, std::uint32_t index, Time start,
                             Time sent) {
  const plan::Schedule& schedule = *run.facts->schedule;
  const plan::Op& op = schedule.ops[index];
  const std::uint32_t member = schedule.lanes[lane].member;
  const std::vector<Rank>& ranks = run.identity.group->members;
  PlanStepEvent event{
      .start = start,
      .end = context_.clock.now,
      .serial = run.identity.serial,
      .rank = ranks[member],
      .lane = lane - run.facts->first_lane[member],
      .step = schedule.step_of_op.empty() ? plan::no_step : schedule.step_of_op[index],
      .kind = op.kind};
  if (op.kind == plan::OpKind::transfer) {
    event.bytes = Bytes(op.amount);
    event.sent = sent;
    if (const plan::Path& path = schedule.paths[op.target]; path.kind == plan::PathKind::unicast) {
      event.peer = ranks[path.from == member ? path.to : path.from];
    }
  } else if (event.start == event.end) {
    return;
  }
  context_.observer().on_plan_step(event);
}

}  // namespace rankcast::engine
