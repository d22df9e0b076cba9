// If a sweep leaves all that it touched as it found it, only later by one period, then so will the
// next, because times enter only through sums and maxima. Whole periods can then be jumped.

#include <algorithm>

#include "engine/fast/run_ahead.h"

namespace rankcast::engine {

/// The passes that every paused lane can skip and still have one left.
std::int64_t RunAhead::passes_to_spare() const {
  std::int64_t spare = std::int64_t{1} << 32;
  for (const std::uint32_t lane : paused_) {
    const plan::Op& repeat = schedule_->ops[lanes_[lane].repeat_op];
    spare = std::min(spare, repeat.amount - 1 - lanes_[lane].passes[repeat.depth]);
  }
  return spare;
}

void RunAhead::take_snapshot() {
  snapshot_.paused = paused_;
  snapshot_.lanes.clear();
  for (const std::uint32_t lane : paused_) {
    snapshot_.lanes.push_back(lanes_[lane]);
  }
  snapshot_.counters = counters_;
  snapshot_.links = links_;
}

bool RunAhead::lanes_repeat(Time period) const {
  for (std::size_t i = 0; i < snapshot_.paused.size(); ++i) {
    const LaneState& before = snapshot_.lanes[i];
    const LaneState& after = lanes_[snapshot_.paused[i]];
    auto passes = before.passes;
    ++passes[schedule_->ops[before.repeat_op].depth];
    if (after.repeat_op != before.repeat_op || after.passes != passes ||
        after.time != before.time + period) {
      return false;
    }
  }
  return true;
}

bool RunAhead::counters_and_links_repeat(Time period) const {
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    const Counter& before = snapshot_.counters[i];
    const Counter& after = counters_[i];
    if (after.sweep == sweep_ &&
        (after.initial_units != before.initial_units ||
         after.last_taken != before.last_taken + period ||
         !std::ranges::equal(std::span(before.due).subspan(before.taken),
                             std::span(after.due).subspan(after.taken),
                             [&](Time a, Time b) { return a + period == b; }))) {
      return false;
    }
  }
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const LinkState& before = snapshot_.links[i];
    const LinkState& after = links_[i];
    if (after.sweep == sweep_ &&
        (after.free_at != before.free_at + period || after.last_order != before.last_order ||
         after.last_hop != before.last_hop || after.last_request != before.last_request + period)) {
      return false;
    }
  }
  return true;
}

bool RunAhead::skip_periods() {
  if (woke_other_lane_ || paused_.size() != snapshot_.paused.size()) {
    return false;
  }
  const Time period = lanes_[snapshot_.paused.front()].time - snapshot_.lanes.front().time;
  if (!lanes_repeat(period) || !counters_and_links_repeat(period)) {
    return false;
  }
  const std::int64_t passes = passes_to_spare();
  if (Int128{period.count()} * passes >= time_limit.count()) {
    refuse_endless_run();
  }
  const Time jump = period * passes;
  for (const std::uint32_t index : paused_) {
    LaneState& lane = lanes_[index];
    lane.time += jump;
    lane.passes[schedule_->ops[lane.repeat_op].depth] += passes;
  }
  for (Counter& counter : counters_) {
    if (counter.sweep == sweep_) {
      counter.last_taken += jump;
      for (Time& due : std::span(counter.due).subspan(counter.taken)) {
        due += jump;
      }
    }
  }
  for (LinkState& link : links_) {
    if (link.sweep == sweep_) {
      link.free_at += jump;
      link.last_request += jump;
    }
  }
  context_->counters.skipped_passes += static_cast<std::uint64_t>(passes) * paused_.size();
  return true;
}

}  // namespace rankcast::engine
