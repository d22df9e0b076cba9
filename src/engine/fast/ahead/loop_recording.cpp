// If a sweep leaves every lane and counter as it found it, apart from their times, the next sweep
// will make the same sums and comparisons. It is then enough to repeat those.

#include <algorithm>
#include <cstdlib>

#include "engine/fast/ahead/run_ahead.h"

namespace rankcast::engine {

/// The passes that every paused lane can leave out and still have one left, which notes the last
/// arrival.
std::int64_t RunAhead::passes_to_spare() const {
  std::int64_t spare = time_limit.count();
  for (const std::uint32_t lane : paused_) {
    const plan::Op& repeat = schedule_->ops[lanes_[lane].repeat_op];
    spare = std::min(spare, repeat.amount - 1 - lanes_[lane].position.passes[repeat.depth]);
  }
  return spare;
}

/// Recording visits all lanes and counters, however few take part.
bool RunAhead::loops_are_worth_compiling() const {
  constexpr std::int64_t least_passes = 6;
  if (!context_->options.fast_paths.compile_loops) {
    return false;
  }
  const auto size = static_cast<std::int64_t>(lanes_.size() + counters_.size() + free_at_.size());
  return passes_to_spare() >= least_passes + size / 4 / std::ssize(paused_);
}

/// All that steers a sweep, other than times. Paused lanes count their passes as of `sweeps_ago`.
std::vector<std::int64_t> RunAhead::control_state(std::int64_t sweeps_ago) const {
  std::vector<std::int64_t> state;
  for (const LaneState& lane : lanes_) {
    auto passes = lane.position.passes;
    if (lane.repeat_op != none) {
      passes[schedule_->ops[lane.repeat_op].depth] -= sweeps_ago;
    }
    state.push_back(std::int64_t{lane.position.next_op} * 2 + (lane.repeat_op == none ? 0 : 1));
    state.insert(state.end(), passes.begin(), passes.end());
  }
  for (const Counter& counter : counters_) {
    for (std::uint32_t lot = counter.first; lot != none; lot = lots_[lot].next) {
      state.push_back(lots_[lot].units);
    }
    state.push_back(-1 - std::int64_t{counter.latest_source});
  }
  for (const Turn& turn : turns_) {
    state.insert(state.end(), {static_cast<std::int64_t>(turn.order), turn.hop});
  }
  return state;
}

template <typename Visit>
void RunAhead::visit_moments(const Visit& visit) {
  for (LaneState& lane : lanes_) {
    visit(lane.time);
  }
  for (std::size_t index = 0; index < counters_.size(); ++index) {
    for (std::uint32_t lot = counters_[index].first; lot != none; lot = lots_[lot].next) {
      visit(lots_[lot].due);
    }
    if (facts_->unit_order[index] == UnitOrder::unknown) {
      visit(counters_[index].last_taken);
    }
  }
  std::ranges::for_each(free_at_, visit);
  std::ranges::for_each(turns_, visit, &Turn::request);
}

/// No pass moves a time further than the recorded one moved any, as sums and maxima never widen a
/// difference.
std::int64_t RunAhead::passes_before_horizon(const std::vector<Time>& state) const {
  Time latest = last_arrival_;
  std::int64_t stride = 1;
  for (std::size_t i = 0; i < state.size(); ++i) {
    latest = std::max(latest, state[i]);
    stride = std::max(stride, std::abs((state[i] - recorder_.registers()[i]).count()));
  }
  return (horizon_ - latest).count() / stride;
}

/// Returns whether it got beyond the one sweep.
bool RunAhead::sweep_and_compile() {
  const std::vector<std::int64_t> control_before = control_state(0);
  recorder_.start();
  visit_moments([&](Moment& moment) { recorder_.add_input(moment); });
  sweep();
  recorder_.stop();
  if (gave_up_ || paused_.empty() || control_state(1) != control_before) {
    return false;
  }
  std::vector<Time> state;
  visit_moments([&](Moment& moment) {
    recorder_.add_output(moment);
    state.push_back(moment.time);
  });
  const std::int64_t passes = std::min(passes_to_spare(), passes_before_horizon(state));
  if (passes <= 0) {
    return false;
  }
  const PassCounts counts = advance_recurrence(recorder_.recurrence(), state, passes, *context_);
  auto next = state.begin();
  visit_moments([&](Moment& moment) { moment.time = *next++; });
  for (const std::uint32_t index : paused_) {
    LaneState& lane = lanes_[index];
    lane.position.passes[schedule_->ops[lane.repeat_op].depth] += counts.run + counts.skipped;
  }
  effort_ += static_cast<std::uint64_t>(counts.run + 8) * state.size() / 8;
  context_->counters.compiled_passes += static_cast<std::uint64_t>(counts.run) * paused_.size();
  context_->counters.skipped_passes += static_cast<std::uint64_t>(counts.skipped) * paused_.size();
  return counts.run + counts.skipped > 1;
}

}  // namespace rankcast::engine
