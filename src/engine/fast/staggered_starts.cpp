// Collectives whose members start at different times, as they do without rendezvous.

#include <algorithm>

#include "engine/fast/ahead/start_lags.h"
#include "engine/fast/collective_runner.h"

namespace rankcast::engine {

std::uint32_t CollectiveRunner::open(const RunIdentity& identity, std::uint32_t owner) {
  const std::uint32_t id = new_execution(identity, owner);
  write_in_full(executions_[id].identity);
  TimingCache& timing = *executions_[id].identity.binding->timing;
  // Members end before the last has started, so there is no way back: it must not give up.
  if (!fast_paths_.run_ahead || !context_.rules().capabilities().uncontended ||
      !timing.facts->can_run_ahead || !timing.facts->counters_stay_ordered ||
      executions_[id].identity.binding->varies) {
    open_run(id);
    return id;
  }
  // Finding the lags costs a run for each member, so it waits until as many have been made.
  const std::uint32_t members = timing.facts->schedule->members;
  if (fast_paths_.reuse_lags && ++timing.staggered_runs == members + 1) {
    timing.start_lags = find_start_lags(context_, timing);
  }
  Execution& execution = executions_[id];
  execution.staggered = staggered_.acquire();
  Staggered& staggered = staggered_[execution.staggered];
  staggered.absent = staggered.unfinished = members;
  staggered.ends.assign(timing.start_lags.empty() ? 0 : members, Time());
  if (staggered.ends.empty()) {
    staggered.ahead.reset(context_, timing);
    ++context_.counters.run_ahead_collectives;
  } else {
    ++context_.counters.lagged_collectives;
  }
  return id;
}

void CollectiveRunner::start_members(std::uint32_t id, std::span<const std::uint32_t> members) {
  const Execution& execution = executions_[id];
  if (execution.run != none) {
    for (const std::uint32_t member : members) {
      lanes_.start_member(execution.run, member);
    }
    return;
  }
  if (!staggered_[execution.staggered].ends.empty()) {
    add_lags(id, members);
    return;
  }
  RunAhead& ahead = staggered_[execution.staggered].ahead;
  for (const std::uint32_t member : members) {
    ahead.start_member(member, context_.clock.now);
  }
  ahead.run();
  for (const MemberEnd& end : ahead.ended) {
    context_.clock.schedule(end.time, EventKind::member_end, id, end.member);
  }
  ahead.ended.clear();
}

void CollectiveRunner::add_lags(std::uint32_t id, std::span<const std::uint32_t> starters) {
  const std::vector<Time>& lags = executions_[id].identity.binding->timing->start_lags;
  Staggered& staggered = staggered_[executions_[id].staggered];
  std::vector<Time>& ends = staggered.ends;
  const Time now = context_.clock.now;
  for (const std::uint32_t starter : starters) {
    for (std::size_t member = 0; member < ends.size(); ++member) {
      ends[member] = std::max(ends[member], now + lags[starter * ends.size() + member]);
    }
  }
  staggered.absent -= static_cast<std::uint32_t>(starters.size());
  for (std::uint32_t member = 0; staggered.absent == 0 && member < ends.size(); ++member) {
    context_.clock.schedule(ends[member], EventKind::member_end, id, member);
  }
}

void CollectiveRunner::end_staggered_member(std::uint32_t id, std::uint32_t member) {
  const Execution& execution = executions_[id];
  news_.push_back({execution.owner, member});
  if (--staggered_[execution.staggered].unfinished == 0) {
    staggered_.release(execution.staggered);
    executions_.release(id);
  }
}

}  // namespace rankcast::engine
