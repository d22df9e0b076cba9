#include "engine/fast/collective_runner.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {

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
  if (fast_paths_.reuse_collectives && can_replay(footprint) &&
      !identity.binding->is_unpredictable && claims_.is_free(footprint, now)) {
    if (const MemberFinishTimes& ending = ending_of(identity);
        !ending.stages.empty() &&
        holds_until(*identity.binding, now + ending.stages.back().offset)) {
      ++context_.counters.reused_collectives;
      predict(new_execution(identity, owner), ending);
      return;
    }
  }
  const std::uint32_t id = new_execution(identity, owner);
  open_run(id);
  await_resumption(id);
  lanes_.start_all(executions_[id].run);
}

bool CollectiveRunner::can_replay(const Footprint& footprint) const {
  return context_.rules().capabilities().replayable ||
         context_.network->leaves_to_flows(footprint.links);
}

/// Only a model that hands over can take a prediction back when a link changes.
bool CollectiveRunner::holds_until(const Binding& binding, Time end) const {
  return !binding.varies || context_.rules().capabilities().hands_over ||
         end < context_.changes.cluster.next_change();
}

void CollectiveRunner::write_in_full(RunIdentity& identity) {
  if (identity.binding->folded != nullptr) {
    identity.binding = &identity.binding->folded->in_full();
  }
}

void CollectiveRunner::open_run(std::uint32_t id) {
  write_in_full(executions_[id].identity);
  use_links(executions_[id].identity.binding->footprint->links);
  executions_[id].run = lanes_.open(executions_[id].identity, id);
}

void CollectiveRunner::handle(const Event& event) {
  if (event.kind == EventKind::stage_end) {
    if (const Execution& execution = executions_[event.subject];
        execution.generation == event.detail) {
      execution.stretch ? end_stretch(event.subject) : end_due_stages(event.subject);
    }
  } else if (event.kind == EventKind::member_end) {
    end_staggered_member(event.subject, event.detail);
  } else {
    lanes_.handle(event);
  }
}

bool CollectiveRunner::close_round() {
  if (lanes_.serve_shared_counters()) {
    return true;
  }
  if (!lanes_.reminders.empty()) {
    collect_lane_news();
    std::ranges::for_each(lanes_.reminders, [&](std::uint32_t id) { try_to_resume(id); });
    lanes_.reminders.clear();
  }
  return has_news();
}

void CollectiveRunner::collect_lane_news() {
  for (const auto [id, member] : lanes_.news) {
    Execution& execution = executions_[id];
    if (member != none) {
      news_.push_back({execution.owner, member});
    } else {
      leave_links(execution.identity.binding->footprint->links);
      std::erase(lanes_.reminders, id);
      executions_.release(id);
    }
  }
  lanes_.news.clear();
}

void CollectiveRunner::take_news(std::vector<MemberFinished>& ends) {
  collect_lane_news();
  ends.clear();
  ends.swap(news_);
}

const MemberFinishTimes& CollectiveRunner::ending_of(const RunIdentity& identity) {
  TimingCache& timing = *identity.binding->timing;
  if (!timing.ending) {
    std::vector<MemberEnd> ends;
    if (identity.binding->folded != nullptr) {
      end_by_classes(identity, ends);
    } else if (!end_by_running_ahead(timing, ends)) {
      end_by_trial(identity, ends);
    }
    timing.ending = ends.size() == timing.facts->schedule->members
                        ? MemberFinishTimes(std::move(ends))
                        : MemberFinishTimes();
  }
  return *timing.ending;
}

bool CollectiveRunner::may_run_ahead(const TimingCache& timing) const {
  // A model that is not replayable gets here only with links that it leaves to flows.
  const NetworkCapabilities own = context_.rules().capabilities();
  const NetworkCapabilities network = own.replayable ? own : capabilities_of(NetworkModel::flow);
  return fast_paths_.run_ahead && timing.facts->can_run_ahead && !timing.gave_up_running_ahead &&
         (network.cuts_through || (network.stores_and_forwards && timing.facts->all_unicast));
}

/// A transfer that outlasts the members would outlast their claim.
bool CollectiveRunner::ends_with_members(const RunAhead& ahead) const {
  return context_.rules().capabilities().uncontended ||
         std::ranges::any_of(
             ahead.ended, [&](const MemberEnd& end) { return end.time >= ahead.last_arrival(); });
}

// These methods leave `ends` short if the plan hangs, or if a transfer outlasts the members.

void CollectiveRunner::end_by_classes(RunIdentity identity, std::vector<MemberEnd>& ends) {
  const FoldedOutline& folded = *identity.binding->folded;
  // Queues break ties by rank, which no symmetry keeps. Running ahead gives up at such a tie.
  std::vector<MemberEnd> unused;
  const bool by_classes = !context_.rules().capabilities().stores_and_forwards ||
                          end_by_running_ahead(*folded.classes->timing, unused);
  identity.binding = by_classes ? folded.classes : &folded.in_full();
  const std::vector<Time> times = ending_of(identity).by_member();
  for (std::uint32_t member = 0; !times.empty() && member < folded.class_of_member.size();
       ++member) {
    ends.push_back({times[by_classes ? folded.class_of_member[member] : member], member});
  }
  context_.counters.folded_exchanges += by_classes ? 1 : 0;
}

bool CollectiveRunner::end_by_running_ahead(TimingCache& timing, std::vector<MemberEnd>& ends) {
  if (!may_run_ahead(timing)) {
    return false;
  }
  const bool was_needed = timing.solo.has_value();
  ahead_.reset(context_, timing);
  for (std::uint32_t member = 0; member < timing.facts->schedule->members; ++member) {
    ahead_.start_member(member, Time());
  }
  timing.gave_up_running_ahead = !ahead_.run();
  if (!was_needed) {
    timing.solo.reset();  // Most schedules never need it again.
  }
  if (timing.gave_up_running_ahead) {
    return false;
  }
  ++context_.counters.run_ahead_collectives;
  if (ends_with_members(ahead_)) {
    ends = ahead_.ended;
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

/// The links must be free.
void CollectiveRunner::predict(std::uint32_t id, const MemberFinishTimes& ending) {
  Execution& execution = executions_[id];
  execution.ending = &ending;
  execution.start = context_.clock.now;
  execution.next_stage = 0;
  claims_.claim(*execution.identity.binding->footprint, id,
                execution.start + ending.stages.back().offset);
  end_due_stages(id);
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
