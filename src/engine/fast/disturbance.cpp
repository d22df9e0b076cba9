// Takes a collective from its predicted ends to single messages when other traffic comes to its
// links, and back when that has left.

#include <algorithm>
#include <utility>

#include "engine/fast/collective_runner.h"

namespace rankcast::engine {

void CollectiveRunner::use_links(std::span<const LinkId> links) {
  claims_.use(links, context_.clock.now, evicted_);
  while (!evicted_.empty()) {
    const std::uint32_t id = evicted_.back();
    evicted_.pop_back();
    executions_[id].stretch ? end_stretch(id) : disturb(id);
  }
}

void CollectiveRunner::disturb(std::uint32_t id) {
  ++context_.counters.disturbed_collectives;
  // Members that end up to and including now keep their predicted ends.
  end_due_stages(id);
  Execution& execution = executions_[id];
  execution.generation = (execution.generation + 1) % event_detail_limit;
  write_in_full(execution.identity);
  claims_.use(execution.identity.binding->footprint->links, context_.clock.now, evicted_);
  execution.run = lanes_.open(execution.identity, id);
  if (!catch_up_by_running_ahead(id)) {
    catch_up_by_replay(id);
  }
  await_resumption(id);
}

bool CollectiveRunner::catch_up_by_running_ahead(std::uint32_t id) {
  const Execution& execution = executions_[id];
  TimingCache& timing = *execution.identity.binding->timing;
  if (!fast_paths_.resume_collectives || !context_.rules().capabilities().hands_over ||
      !may_run_ahead(timing)) {
    return false;
  }
  ahead_.reset(context_, timing, context_.clock.now);
  if (execution.resumption) {
    ahead_.start_from(execution.resumption->checkpoint);
  } else {
    for (std::uint32_t member = 0; member < timing.facts->schedule->members; ++member) {
      ahead_.start_member(member, execution.start);
    }
  }
  if (!ahead_.run()) {
    return false;
  }
  lanes_.start_from(execution.run, ahead_.checkpoint());
  return true;
}

/// On a clock of its own, whose news is dropped.
void CollectiveRunner::catch_up_by_replay(std::uint32_t id) {
  const Execution& execution = executions_[id];
  Clock& clock = context_.clock;
  const Time now = clock.now;
  switch_to_private_clock(execution.start);
  if (execution.resumption) {
    lanes_.start_from(execution.run, execution.resumption->checkpoint);
  } else {
    lanes_.start_all(execution.run);
  }
  for (settle_private_instant(); clock.now < now; settle_private_instant()) {
    context_.network->decide();
    clock.now = clock.queue.empty() ? now : std::min(now, clock.queue.next_time());
  }
  switch_to_main_clock();
}

void CollectiveRunner::await_resumption(std::uint32_t id) {
  Execution& execution = executions_[id];
  const TimingCache& timing = *execution.identity.binding->timing;
  if (fast_paths_.reuse_collectives && fast_paths_.resume_collectives &&
      context_.rules().capabilities().hands_over &&
      (may_run_ahead(timing) || may_share_steadily(*execution.identity.binding))) {
    // An attempt visits every lane and link, and should cost little beside the transfers.
    const std::uint64_t least =
        timing.facts->schedule->lanes.size() + timing.shape->links.size() / 8;
    lanes_.remind_after(execution.run, std::max(execution.patience, least));
  }
}

void CollectiveRunner::try_to_resume(std::uint32_t id) {
  Execution& execution = executions_[id];
  const Binding& binding = *execution.identity.binding;
  if (binding.is_unpredictable || !may_run_ahead(*binding.timing) ||
      !claims_.have_no_other_user(binding.footprint->links)) {
    if (!try_to_begin_stretch(id)) {
      await_resumption(id);
    }
    return;
  }
  Checkpoint checkpoint = lanes_.checkpoint(execution.run);
  ahead_.reset(context_, *binding.timing);
  ahead_.start_from(checkpoint);
  const bool succeeded =
      ahead_.run() && ahead_.has_ended() && !ahead_.ended.empty() && ends_with_members(ahead_);
  // If it is often disturbed, predictions must not cost more than the messages between them.
  constexpr std::uint64_t ops_in_a_transfer = 64;
  execution.patience =
      ahead_.effort() / ops_in_a_transfer + (succeeded ? 0 : 2 * execution.patience + 1);
  if (!succeeded) {
    await_resumption(id);
    return;
  }
  ++context_.counters.resumed_collectives;
  lanes_.abandon(std::exchange(execution.run, none));
  claims_.leave(binding.footprint->links);
  for (MemberEnd& end : ahead_.ended) {
    end.time -= checkpoint.time;
  }
  execution.resumption = std::make_unique<Resumption>(
      Resumption{std::move(checkpoint), MemberFinishTimes(ahead_.ended)});
  predict(id, execution.resumption->ending);
}

}  // namespace rankcast::engine
