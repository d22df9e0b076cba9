// Many plans are one loop round all their work, with a pass for each chunk. If all lanes start
// together, end the first pass together and leave nothing behind, every pass is like the first.

#include <algorithm>

#include "engine/fast/ahead/run_ahead.h"

namespace rankcast::engine {

bool RunAhead::is_quiet_at(Time time) const {
  for (std::size_t counter = 0; counter < counters_.size(); ++counter) {
    if (facts_->acquirer[counter] != none &&
        counters_[counter].units != schedule_->counters[counter]) {
      return false;
    }
  }
  return last_arrival_ <= time &&
         std::ranges::all_of(free_at_, [&](Moment free_at) { return free_at.time <= time; }) &&
         std::ranges::all_of(turns_, [&](const Turn& turn) { return turn.request.time < time; });
}

bool RunAhead::has_run_first_whole_pass() const {
  if (!context_->options.fast_paths.skip_periods || began_midway_ || horizon_ != no_horizon ||
      paused_.size() != lanes_.size()) {
    return false;
  }
  const auto passes_of = [&](const LaneState& lane) {
    return schedule_->ops[lane.repeat_op].amount;
  };
  const auto start_of = [&](std::size_t lane) {
    return members_[schedule_->lanes[lane].member].end;
  };
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const LaneState& lane = lanes_[index];
    const plan::LaneOps& ops = schedule_->lanes[index];
    if (lane.repeat_op != ops.end_op - 1 || lane.position.next_op != ops.first_op ||
        lane.position.passes[schedule_->ops[lane.repeat_op].depth] != 1 ||
        passes_of(lane) != passes_of(lanes_[0]) || lane.time.time != lanes_[0].time.time ||
        start_of(index) != start_of(0)) {
      return false;
    }
  }
  return is_quiet_at(lanes_[0].time.time);
}

void RunAhead::skip_whole_passes() {
  const Time first_end = lanes_[0].time.time;
  const Time pass = first_end - members_[schedule_->lanes[0].member].end;
  const std::int64_t skipped = schedule_->ops[lanes_[0].repeat_op].amount - 1;
  if (Int128{pass.count()} * skipped >= (time_limit - first_end).count()) {
    refuse_endless_run();
  }
  last_arrival_ += last_arrival_ > Time() ? pass * skipped : Time();
  for (const plan::LaneOps& lane : schedule_->lanes) {
    end_lane(lane.member, first_end + pass * skipped);
  }
  paused_.clear();
  context_->counters.skipped_passes += static_cast<std::uint64_t>(skipped) * lanes_.size();
}

}  // namespace rankcast::engine
