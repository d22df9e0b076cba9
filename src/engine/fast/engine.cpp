#include "engine/fast/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/fast/rank_scheduler.h"

namespace rankcast {

/// Owns the parts, and takes them through the rounds of each instant (docs/model.md).
class Engine::State {
 public:
  State(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options)
      : context(cluster, observer, std::move(options)),
        compiler_(context.rules()),
        overlap_(context.rules().overlap_slowdown > 0 ? cluster.gpus.size() : 0),
        runner_(context),
        communicators_(context, planner, runner_, overlap_),
        messages_(context, runner_),
        memory_(context),
        scheduler_(context, communicators_, messages_, memory_, overlap_),
        shuffler_(context.options.shuffle_seed) {}

  GroupId add_group(Group group) { return communicators_.add_group(std::move(group)); }

  RankProgramId submit(RankProgram rank_program) {
    if (rank_program.rank.index() >= context.cluster.gpus.size()) {
      refuse(context.cluster.name,
             fmt::format("it has no GPU for rank {}", rank_program.rank.index()),
             "use a larger cluster");
    }
    const RankProgramId id(context.rank_programs.size());
    const engine::CompiledProgram& program = compiler_.compile(rank_program);
    engine::RankProgramState& state = context.states.emplace_back();
    state.program = &program;
    state.nodes = rank_program.program->nodes.data();
    state.costs = rank_program.costs->data();
    state.joins = joins_.add_rank_program(program);
    state.compute_scale = rank_program.compute_scale;
    state.rank = rank_program.rank;
    state.unfinished = static_cast<std::uint32_t>(program.nodes.size());
    if (context.jitters.empty() ||
        context.jitters.back().amplitude != rank_program.jitter.amplitude ||
        context.jitters.back().seed != rank_program.jitter.seed) {
      context.jitters.push_back(rank_program.jitter);
    }
    state.jitter = static_cast<std::uint32_t>(context.jitters.size() - 1);
    context.clock.schedule(std::max(rank_program.start, context.clock.now),
                           EventKind::rank_program_start, id.index());
    context.rank_programs.push_back(std::move(rank_program));
    communicators_.enrol(id);
    messages_.enrol(id);
    return id;
  }

  void run_until(Time limit) {
    Clock& clock = context.clock;
    while (!clock.queue.empty() && clock.queue.next_time() <= limit) {
      context.present = clock.now = clock.queue.next_time();
      if (context.meter.enabled()) {
        context.observer();
        context.meter.report_before(clock.now);
      }
      do {
        settle();
      } while (choose());
      context.network->decide();
    }
    context.observer();
    context.meter.report_before(limit);
  }

  void require_all_finished() const {
    const auto stuck = std::ranges::find_if(
        context.states,
        [](const engine::RankProgramState& rank_program) { return rank_program.unfinished > 0; });
    if (stuck == context.states.end()) {
      return;
    }
    std::vector<Stall> stalls;
    communicators_.list_stalls(stalls);
    messages_.list_stalls(stalls);
    if (stalls.empty()) {
      report_cyclic_program(stuck->rank);
    }
    report_deadlock(std::move(stalls));
  }

  engine::Context context;

 private:
  void settle() {
    do {
      while (context.clock.has_due_event()) {
        handle_batch();
      }
      if (runner_.has_news()) {
        communicators_.end_members();
      }
      scheduler_.release_finished();
    } while (context.clock.has_due_event() || runner_.has_news() || runner_.close_round());
  }

  bool choose() {
    const bool by_ranks = scheduler_.choose();
    const bool by_communicators = communicators_.choose();
    return memory_.choose() || by_ranks || by_communicators;
  }

  void handle_batch() {
    context.clock.queue.pop_batch(batch_);
    for (const Event& event : context.clock.queue.soon()) {
      scheduler_.prefetch(event);
    }
    if (context.options.shuffle_seed != 0) {
      shuffler_.shuffle(batch_);
    }
    for (const Event& event : batch_) {
      handle(event);
    }
    context.counters.events += batch_.size();
    context.worked(batch_.size());
  }

  void handle(const Event& event) {
    switch (event.kind) {
      case EventKind::rank_program_start:
        return scheduler_.start_rank_program(RankProgramId(event.subject));
      case EventKind::node_end:
        return context.finish({RankProgramId(event.subject), event.detail});
      case EventKind::slowed_compute_end:
        return scheduler_.end_slowed_compute(event.detail);
      case EventKind::memory_end:
        return memory_.end({RankProgramId(event.subject), event.detail});
      case EventKind::replayed_collective_end:
        return communicators_.end_replayed(event.subject);
      case EventKind::replayed_send_end:
        return messages_.end_replayed_send(event.subject);
      case EventKind::network_wake:
        return context.network->wake(event.subject);
      case EventKind::transfer_arrived:
        if (context.transfers[event.subject].lane == engine::none) {
          return messages_.handle_arrival(event.subject);
        }
        [[fallthrough]];
      case EventKind::transfer_sent:
      case EventKind::lane_resume:
      case EventKind::member_end:
      case EventKind::stage_end:
        return runner_.handle(event);
    }
  }

  engine::ProgramCompiler compiler_;
  engine::JoinCounterStore joins_;
  engine::OverlapClocks overlap_;
  engine::CollectiveRunner runner_;
  engine::Communicators communicators_;
  engine::Messages messages_;
  engine::MemoryServers memory_;
  engine::RankScheduler scheduler_;
  Random shuffler_;
  std::vector<Event> batch_;
};

Engine::Engine(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options)
    : state_(std::make_unique<State>(cluster, planner, observer, std::move(options))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

GroupId Engine::add_group(Group group) { return state_->add_group(std::move(group)); }

RankProgramId Engine::submit(RankProgram rank_program) {
  return state_->submit(std::move(rank_program));
}

Time Engine::now() const { return state_->context.clock.now; }

std::optional<Time> Engine::next_event_time() {
  const EventQueue& queue = state_->context.clock.queue;
  return queue.empty() ? std::nullopt : std::optional(queue.next_time());
}

void Engine::advance_until(Time time) {
  state_->run_until(time);
  state_->context.present = state_->context.clock.now = std::max(now(), time);
}

void Engine::run_to_end() {
  state_->run_until(Time::max());
  state_->require_all_finished();
}

WorkCounters Engine::counters() const {
  WorkCounters counters = state_->context.counters;
  const SolverCounts solves = state_->context.network->solver_counts();
  counters.component_solves = solves.component;
  counters.propagated_solves = solves.propagated;
  counters.bundled_transfers = solves.bundled_transfers;
  return counters;
}

}  // namespace rankcast
