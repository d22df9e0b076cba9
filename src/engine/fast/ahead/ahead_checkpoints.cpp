// Starts running ahead in the middle of a collective, and stops in the middle of one.

#include <algorithm>

#include "engine/fast/ahead/run_ahead.h"

namespace rankcast::engine {

Time RunAhead::sent_time(const Checkpoint::Transfer& transfer) const {
  const Rate rate = solo_->paths[schedule_->ops[transfer.op].target].rate;
  return transfer.progress.time + time_for(transfer.progress.remaining, rate);
}

void RunAhead::start_from(const Checkpoint& checkpoint) {
  began_midway_ = true;
  lots_.clear();
  for (std::uint32_t counter = 0; counter < counters_.size(); ++counter) {
    counters_[counter] = {};
    produce(counter, {checkpoint.time}, checkpoint.counters[counter]);
  }
  std::ranges::fill(members_, MemberState());
  for (std::uint32_t index = 0; index < lanes_.size(); ++index) {
    const Checkpoint::Lane& lane = checkpoint.lanes[index];
    lanes_[index] = {{std::max(checkpoint.time, lane.delayed_until)}, lane.position};
    if (!lane.has_ended) {
      ++members_[schedule_->lanes[index].member].lanes_left;
      runnable_.push_back(index);
    }
  }
  std::vector<Checkpoint::Transfer> transfers = checkpoint.transfers;
  std::ranges::sort(transfers, {}, [&](const auto& transfer) { return sent_time(transfer); });
  for (const Checkpoint::Transfer& transfer : transfers) {
    carry_on(checkpoint, transfer);
  }
}

void RunAhead::carry_on(const Checkpoint& checkpoint, const Checkpoint::Transfer& transfer) {
  plan::Op op = schedule_->ops[transfer.op];
  const Moment sent{sent_time(transfer)};
  if (transfer.progress.remaining > 0) {
    hold_guards(op.target, {checkpoint.time}, sent);
  }
  if (checkpoint.has_left(transfer)) {
    op.sent_counter = plan::no_counter;
  } else if (op.blocks) {
    lanes_[transfer.lane].time = sent;
  }
  const Moment arrived =
      sent + shape_->paths[op.target].latency + schedule_->paths[op.target].extra_latency;
  announce(op, sent, arrived);
  if (arrived.time > horizon_) {
    beyond_horizon_.push_back(transfer);
  }
}

Checkpoint RunAhead::checkpoint() const {
  Checkpoint checkpoint{.time = horizon_};
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const LaneState& lane = lanes_[index];
    const bool is_at_end = lane.position.next_op == schedule_->lanes[index].end_op;
    checkpoint.lanes.push_back(
        {lane.position, lane.time.time, is_at_end && lane.time.time <= horizon_});
  }
  for (const Counter& counter : counters_) {
    checkpoint.counters.push_back(counter.units);
  }
  const auto take_back = [&](std::uint32_t counter, std::int64_t units) {
    if (counter != plan::no_counter && facts_->acquirer[counter] != none) {
      checkpoint.counters[counter] -= units;
    }
  };
  for (Checkpoint::Transfer transfer : beyond_horizon_) {
    const plan::Op& op = schedule_->ops[transfer.op];
    const Time sent = sent_time(transfer);
    TransferProgress& progress = transfer.progress;
    if (sent > horizon_ && progress.remaining > 0) {
      const Work moved =
          Work{solo_->paths[op.target].rate.count()} * (horizon_ - progress.time).count();
      progress = {horizon_, progress.remaining - moved};
    } else {
      progress = {sent};
    }
    take_back(op.counter, facts_->arrival_units(op));
    if (sent > horizon_) {
      take_back(op.sent_counter, facts_->sent_units(op));
      if (op.blocks) {
        checkpoint.lanes[transfer.lane].delayed_until = horizon_;
      }
    }
    checkpoint.transfers.push_back(transfer);
  }
  return checkpoint;
}

}  // namespace rankcast::engine
