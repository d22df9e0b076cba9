#include "engine/fast/event_loop.h"

#include <cassert>
#include <utility>

namespace rankcast::engine {

EventLoop::EventLoop(const Cluster& cluster, Observer& observer, EngineOptions options)
    : context_(cluster, observer, std::move(options)),
      runner_(context_),
      bindings_(context_),
      shuffler_(context_.options.shuffle_seed) {
  if (has_changing_link(cluster)) {
    link_changer_.emplace(context_, runner_, bindings_);
  }
}

void EventLoop::run_until(Time limit) {
  Clock& clock = context_.clock;
  while (!clock.queue.empty() && clock.queue.next_time() <= limit) {
    assert(clock.queue.next_time() >= clock.now);
    context_.present = clock.now = clock.queue.next_time();
    if (context_.meter.enabled()) {
      context_.observer();
      context_.meter.report_before(clock.now);
    }
    do {
      settle();
    } while (choose());
    if (link_changer_ && link_changer_->close_instant()) {
      forget_routes();
    }
    runner_.decide_rates();
  }
  context_.observer();
  context_.meter.report_before(limit);
}

void EventLoop::settle() {
  do {
    while (context_.clock.has_due_event()) {
      handle_batch();
    }
    if (runner_.has_news()) {
      end_members();
    }
    release_finished();
  } while (context_.clock.has_due_event() || runner_.has_news() || runner_.close_round());
}

void EventLoop::handle_batch() {
  context_.clock.queue.pop_batch(batch_);
  if (const std::span<const Event> soon = context_.clock.queue.soon(); !soon.empty()) {
    prefetch(soon);
  }
  if (context_.options.shuffle_seed != 0) {
    shuffler_.shuffle(batch_);
  }
  constexpr std::size_t outgrows_the_cache = 2048;
  const bool prefetches = context_.transfers.in_use() > outgrows_the_cache;
  for (std::size_t next = 0; next < batch_.size(); ++next) {
    if (prefetches) {
      runner_.prefetch(batch_, next);
    }
    handle(batch_[next]);
  }
  context_.counters.events += batch_.size();
  context_.worked(batch_.size());
}

void EventLoop::handle(const Event& event) {
  switch (event.kind) {
    case EventKind::rank_program_start:
    case EventKind::node_end:
    case EventKind::slowed_compute_end:
    case EventKind::memory_end:
    case EventKind::swept_node:
    case EventKind::replayed_collective_end:
    case EventKind::timed_send_end:
      return handle_on_ranks(event);
    case EventKind::network_wake:
      return context_.network->wake(event.subject);
    case EventKind::link_change:
      return;  // It only makes this an instant.
    case EventKind::transfer_arrived:
      if (link_changer_) {
        link_changer_->note_arrival(event.subject);
      }
      if (context_.transfers[event.subject].lane == none) {
        return handle_on_ranks(event);
      }
      [[fallthrough]];
    case EventKind::transfer_sent:
    case EventKind::lane_resume:
    case EventKind::member_end:
    case EventKind::stage_end:
      return runner_.handle(event);
  }
}

void EventLoop::assert_idle() const {
  assert(context_.clock.queue.empty());
  assert(context_.finished.empty());
  assert(context_.transfers.in_use() == 0);
  assert(runner_.is_idle());
}

WorkCounters EventLoop::counters() const {
  WorkCounters counters = context_.counters;
  const SolverCounts solves = context_.network->solver_counts();
  counters.component_solves = solves.component;
  counters.propagated_solves = solves.propagated;
  counters.bundled_transfers = solves.bundled_transfers;
  return counters;
}

}  // namespace rankcast::engine
