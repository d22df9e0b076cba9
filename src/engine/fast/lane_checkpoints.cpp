// Starts running message by message in the middle of a collective, and stops in the middle of one.

#include <algorithm>

#include "engine/fast/lane_runner.h"

namespace rankcast::engine {

void LaneRunner::start_from(std::uint32_t id, const Checkpoint& checkpoint) {
  Run& run = runs_[id];
  const plan::Schedule& schedule = *run.facts->schedule;
  run.counters = checkpoint.counters;
  std::ranges::fill(run.lanes_left, 0);
  run.holds = 0;
  std::vector<bool> is_sending(run.lanes.size());
  for (const Checkpoint::Transfer& transfer : checkpoint.transfers) {
    const bool has_left = checkpoint.has_left(transfer);
    carry_on(id, transfer, has_left);
    if (!has_left && schedule.ops[transfer.op].blocks) {
      is_sending[transfer.lane] = true;
    }
  }
  for (std::uint32_t index = 0; index < run.lanes.size(); ++index) {
    const Checkpoint::Lane& lane = checkpoint.lanes[index];
    run.lanes[index] = {lane.position};
    run.lanes[index].has_ended = lane.has_ended;
    if (lane.has_ended) {
      continue;
    }
    run.holds += run.lanes_left[schedule.lanes[index].member]++ == 0 ? 1 : 0;
    if (lane.delayed_until > checkpoint.time) {
      delay(id, index, lane.delayed_until);
    } else if (!is_sending[index]) {
      woken_.push_back(index);
    }
  }
  advance_woken(id);
}

void LaneRunner::carry_on(std::uint32_t run, const Checkpoint::Transfer& transfer, bool has_left) {
  TransferRequest request = add_transfer(run, transfer.lane, transfer.op);
  if (has_left) {
    request.report_sent = false;
    context_.transfers[request.id].awaited_events = 1;
  }
  context_.network->proceed(request, transfer.progress);
}

Checkpoint LaneRunner::checkpoint(std::uint32_t id) const {
  const Run& run = runs_[id];
  Checkpoint checkpoint{.time = context_.clock.now, .counters = run.counters};
  for (const LaneState& lane : run.lanes) {
    checkpoint.lanes.push_back({{lane.next_op, lane.passes}, lane.delayed_until, lane.has_ended});
  }
  for (const std::uint32_t transfer : run.transfers) {
    const TransferOwner& owner = context_.transfers[transfer];
    checkpoint.transfers.push_back({context_.network->progress(transfer), owner.lane, owner.op});
  }
  return checkpoint;
}

std::vector<Rate> LaneRunner::rates_by_path(std::uint32_t id) const {
  const plan::Schedule& schedule = *runs_[id].facts->schedule;
  std::vector<Rate> rates(schedule.paths.size());
  for (const std::uint32_t transfer : runs_[id].transfers) {
    Rate& rate = rates[schedule.ops[context_.transfers[transfer].op].target];
    rate = std::max(rate, context_.network->rate_of(transfer));
  }
  return rates;
}

void LaneRunner::abandon(std::uint32_t id) {
  Run& run = runs_[id];
  for (const std::uint32_t transfer : run.transfers) {
    if (context_.network->progress(transfer).remaining > 0) {
      context_.network->cancel(transfer);
      context_.transfers.release(transfer);
    } else {
      context_.transfers[transfer].owner = none;
    }
  }
  run.transfers.clear();
  run.lanes.clear();
  runs_.release(id);
}

}  // namespace rankcast::engine
