#include "engine/fast/collective_runner.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {
namespace {

MemberFinishTimes sort_into_stages(std::vector<MemberEnd>& ends) {
  std::ranges::sort(ends, {}, [](const MemberEnd& end) { return std::pair(end.time, end.member); });
  MemberFinishTimes ending;
  for (const MemberEnd& end : ends) {
    if (ending.stages.empty() || ending.stages.back().offset != end.time) {
      ending.stages.push_back({end.time});
    }
    ending.members.push_back(end.member);
    ending.stages.back().end_member = static_cast<std::uint32_t>(ending.members.size());
  }
  return ending;
}

}  // namespace

CollectiveRunner::CollectiveRunner(Context& context)
    : context_(context),
      fast_paths_(context.options.fast_paths),
      lanes_(context),
      claims_(context.cluster.links.size()) {
  if (context.wants_plan_steps || context.meter.enabled()) {
    fast_paths_.reuse_collectives = fast_paths_.run_ahead = false;
  }
}

std::uint32_t CollectiveRunner::new_execution(const RunIdentity& identity, std::uint32_t owner) {
  const std::uint32_t id = executions_.acquire();
  Execution& execution = executions_[id];
  execution = {.identity = identity,
               .owner = owner,
               .start = context_.clock.now,
               .generation = (execution.generation + 1) % event_detail_limit};
  return id;
}

void CollectiveRunner::start(const RunIdentity& identity, std::uint32_t owner) {
  const Time now = context_.clock.now;
  Footprint& footprint = *identity.binding->footprint;
  if (fast_paths_.reuse_collectives && can_replay(footprint) && claims_.is_free(footprint, now)) {
    if (const MemberFinishTimes& ending = ending_of(identity); !ending.stages.empty()) {
      const std::uint32_t id = new_execution(identity, owner);
      executions_[id].ending = &ending;
      claims_.claim(footprint, id, now + ending.stages.back().offset);
      ++context_.counters.reused_collectives;
      end_due_stages(id);
      return;
    }
  }
  const std::uint32_t id = new_execution(identity, owner);
  open_run(id);
  lanes_.start_all(executions_[id].run);
}

bool CollectiveRunner::can_replay(const Footprint& footprint) const {
  return context_.rules().capabilities().replayable ||
         context_.network->leaves_to_flows(footprint.links);
}

std::uint32_t CollectiveRunner::open(const RunIdentity& identity, std::uint32_t owner) {
  const std::uint32_t id = new_execution(identity, owner);
  TimingCache& timing = *identity.binding->timing;
  // Members end before the last has started, so there is no way back: it must not give up.
  if (fast_paths_.run_ahead && context_.rules().capabilities().uncontended &&
      timing.facts->can_run_ahead && timing.facts->counters_stay_ordered) {
    Execution& execution = executions_[id];
    execution.run_ahead = run_aheads_.acquire();
    execution.members_left = timing.facts->schedule->members;
    run_aheads_[execution.run_ahead].reset(context_, timing);
    ++context_.counters.run_ahead_collectives;
  } else {
    open_run(id);
  }
  return id;
}

void CollectiveRunner::open_run(std::uint32_t id) {
  use_links(executions_[id].identity.binding->footprint->links);
  executions_[id].run = lanes_.open(executions_[id].identity, id);
}

void CollectiveRunner::start_members(std::uint32_t id, std::span<const std::uint32_t> members) {
  const Execution& execution = executions_[id];
  if (execution.run != none) {
    for (const std::uint32_t member : members) {
      lanes_.start_member(execution.run, member);
    }
    return;
  }
  RunAhead& ahead = run_aheads_[execution.run_ahead];
  for (const std::uint32_t member : members) {
    ahead.start_member(member, context_.clock.now);
  }
  ahead.run();
  for (const MemberEnd& end : ahead.ended) {
    context_.clock.schedule(end.time, EventKind::member_end, id, end.member);
  }
  ahead.ended.clear();
}

void CollectiveRunner::handle(const Event& event) {
  if (event.kind == EventKind::stage_end) {
    if (executions_[event.subject].generation == event.detail) {
      end_due_stages(event.subject);
    }
  } else if (event.kind == EventKind::member_end) {
    Execution& execution = executions_[event.subject];
    news_.push_back({execution.owner, event.detail});
    if (--execution.members_left == 0) {
      run_aheads_.release(execution.run_ahead);
      executions_.release(event.subject);
    }
  } else {
    lanes_.handle(event);
  }
}

void CollectiveRunner::take_news(std::vector<MemberFinished>& ends) {
  ends.clear();
  ends.swap(news_);
  for (const auto [id, member] : lanes_.news) {
    if (member != none) {
      ends.push_back({executions_[id].owner, member});
    } else {
      leave_links(executions_[id].identity.binding->footprint->links);
      executions_.release(id);
    }
  }
  lanes_.news.clear();
}

const MemberFinishTimes& CollectiveRunner::ending_of(const RunIdentity& identity) {
  TimingCache& timing = *identity.binding->timing;
  if (!timing.ending) {
    std::vector<MemberEnd> ends;
    if (!end_by_running_ahead(timing, ends)) {
      end_by_trial(identity, ends);
    }
    timing.ending = ends.size() == identity.group->members.size() ? sort_into_stages(ends)
                                                                  : MemberFinishTimes();
  }
  return *timing.ending;
}

// Both methods leave `ends` short if the plan hangs, or if a transfer outlasts the members and so
// would outlast the claim.

bool CollectiveRunner::end_by_running_ahead(TimingCache& timing, std::vector<MemberEnd>& ends) {
  // A model that is not replayable gets here only with links that it leaves to flows.
  const NetworkCapabilities own = context_.rules().capabilities();
  const NetworkCapabilities network = own.replayable ? own : capabilities_of(NetworkModel::flow);
  if (!fast_paths_.run_ahead || !timing.facts->can_run_ahead ||
      !(network.cuts_through || (network.stores_and_forwards && timing.facts->all_unicast))) {
    return false;
  }
  RunAhead ahead;
  const bool keeps_legs = !timing.legs.empty();
  ahead.reset(context_, timing);
  for (std::uint32_t member = 0; member < timing.facts->schedule->members; ++member) {
    ahead.start_member(member, Time());
  }
  const bool succeeded = ahead.run();
  if (!keeps_legs) {
    timing.legs = std::vector<SoloTransfer>();
  }
  if (!succeeded) {
    return false;
  }
  ++context_.counters.run_ahead_collectives;
  const auto outlasts_transfers = [&](const MemberEnd& end) {
    return end.time >= ahead.last_arrival();
  };
  if (network.uncontended || std::ranges::any_of(ahead.ended, outlasts_transfers)) {
    ends = std::move(ahead.ended);
  }
  return true;
}

void CollectiveRunner::end_by_trial(const RunIdentity& identity, std::vector<MemberEnd>& ends) {
  Clock& clock = context_.clock;
  // It runs in the present, on the collective's own links, which are idle.
  const Time start = clock.now;
  Time quiet;
  switch_to_private_clock(start);
  lanes_.start_all(lanes_.open(identity, none));
  while (true) {
    settle_private_instant();
    for (const MemberFinished& news : lanes_.news) {
      if (news.member == none) {
        quiet = clock.now - start;
      } else {
        ends.push_back({clock.now - start, news.member});
      }
    }
    lanes_.news.clear();
    context_.network->decide();
    if (clock.queue.empty()) {
      break;
    }
    clock.now = clock.queue.next_time();
  }
  context_.network->reset_links(identity.binding->footprint->links);
  switch_to_main_clock();
  if (!ends.empty() && quiet > ends.back().time && !context_.rules().capabilities().uncontended) {
    ends.clear();
  }
}

void CollectiveRunner::end_due_stages(std::uint32_t id) {
  Execution& execution = executions_[id];
  const MemberFinishTimes& ending = *execution.ending;
  for (; execution.next_stage < ending.stages.size(); ++execution.next_stage) {
    const MemberFinishTimes::Stage& stage = ending.stages[execution.next_stage];
    if (execution.start + stage.offset > context_.clock.now) {
      context_.clock.schedule(execution.start + stage.offset, EventKind::stage_end, id,
                              execution.generation);
      return;
    }
    const std::uint32_t first =
        execution.next_stage == 0 ? 0 : ending.stages[execution.next_stage - 1].end_member;
    for (std::uint32_t i = first; i < stage.end_member; ++i) {
      news_.push_back({execution.owner, ending.members[i]});
    }
  }
  executions_.release(id);
}

void CollectiveRunner::use_links(std::span<const LinkId> links) {
  claims_.use(links, context_.clock.now, evicted_);
  while (!evicted_.empty()) {
    const std::uint32_t id = evicted_.back();
    evicted_.pop_back();
    replay(id);
  }
}

void CollectiveRunner::replay(std::uint32_t id) {
  ++context_.counters.disturbed_collectives;
  Clock& clock = context_.clock;
  const Time now = clock.now;
  // Members that end up to and including now keep their predicted ends; the replay's are dropped.
  end_due_stages(id);
  Execution& execution = executions_[id];
  execution.generation = (execution.generation + 1) % event_detail_limit;
  claims_.use(execution.identity.binding->footprint->links, now, evicted_);

  switch_to_private_clock(execution.start);
  execution.run = lanes_.open(execution.identity, id);
  lanes_.start_all(execution.run);
  for (settle_private_instant(); clock.now < now; settle_private_instant()) {
    context_.network->decide();
    clock.now = clock.queue.empty() ? now : std::min(now, clock.queue.next_time());
  }
  switch_to_main_clock();
}

void CollectiveRunner::switch_to_private_clock(Time start) {
  std::swap(context_.clock, other_clock_);
  context_.clock.now = start;
  context_.network->suspend();
  lanes_.suspend();
}

void CollectiveRunner::settle_private_instant() {
  do {
    while (context_.clock.has_due_event()) {
      context_.clock.queue.pop_batch(private_batch_);
      context_.counters.events += private_batch_.size();
      context_.worked(private_batch_.size());
      for (const Event& event : private_batch_) {
        if (event.kind == EventKind::network_wake) {
          context_.network->wake(event.subject);
        } else {
          lanes_.handle(event);
        }
      }
    }
  } while (lanes_.serve_shared_counters());
}

void CollectiveRunner::switch_to_main_clock() {
  context_.clock.queue.take_all(private_batch_);
  std::swap(context_.clock, other_clock_);
  for (const Event& event : private_batch_) {
    context_.clock.queue.push(event);
  }
  context_.network->resume();
  lanes_.resume();
}

}  // namespace rankcast::engine
